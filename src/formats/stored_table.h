#pragma once

#include <functional>
#include <optional>

#include "formats/column_matcher.h"
#include "formats/file_table.h"

namespace tallystick {

/// A column at the top of a file's schema.
struct StoredColumn {
  std::string name;
  std::optional<DataType> type;  ///< Nothing if we cannot read it.
  std::string type_name;
  int leaf = 0;  ///< In Parquet, its position among the chunks of a row group.
  int leaf_count = 1;
};

/// What is kept of a file's description. The readers parse it again, so that many files need little
/// memory.
struct FileOutline {
  std::uint64_t version = 0;
  std::size_t parts = 0;
  std::int64_t rows = 0;
  std::vector<StoredColumn> columns;
  std::vector<std::size_t> positions;  ///< In `columns`, of each column of the table.

  [[nodiscard]] const StoredColumn* find(std::size_t column) const {
    const bool is_there = column < positions.size() && positions[column] != ColumnMatcher::kAbsent;
    return is_there ? &columns[positions[column]] : nullptr;
  }
  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> result;
    result.reserve(columns.size());
    for (const StoredColumn& column : columns) result.push_back(column.name);
    return result;
  }
};

/// Files that state the types of their columns, as one table: the columns matched and widened.
class StoredTable : public FileTable {
 public:
  /// Threads call `outline_of` at once.
  StoredTable(const FileSet& set,
              const std::function<FileOutline(const std::string& path)>& outline_of);

  [[nodiscard]] std::span<const SourceColumn> columns() const override { return columns_; }
  [[nodiscard]] std::size_t part_count(std::size_t file) const override {
    return outlines_[file].parts;
  }
  [[nodiscard]] double guess_rows(std::size_t file) const override {
    return static_cast<double>(outlines_[file].rows);
  }

  [[nodiscard]] Sharing sharing() const override;
  void pack(std::span<const std::size_t> files, std::span<const std::size_t> columns,
            Packer& out) const override;
  /// Matches the columns as the table did that has packed these files. Throws if one has changed.
  void adopt(Unpacker& in);

 protected:
  [[nodiscard]] const FileSet& set() const { return set_; }
  [[nodiscard]] std::span<const FileOutline> outlines() const { return outlines_; }

 private:
  void check_presence(std::size_t number, SourceColumn& column) const;
  void widen(std::size_t number, SourceColumn& column) const;
  void check_readable(std::size_t number, SourceColumn& column) const;

  const FileSet& set_;
  std::vector<FileOutline> outlines_;
  std::vector<SourceColumn> columns_;
};

/// The values of `column` in a file that has `stored` for it, which may be null, and is the column
/// 0.
[[nodiscard]] ExpressionPtr value_in_file(const SourceColumn& column, const StoredColumn* stored,
                                          const Settings& settings);

/// Call it in a catch block. Throws the error again with `place` in front, and turns what a
/// library throws into an Error.
[[noreturn]] void rethrow_at(const std::string& place);

}  // namespace tallystick
