#pragma once

#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>
#include "elastic/index.h"
#include "elastic/shapes.h"

namespace tallystick::elastic {

/// Makes documents of the rows of one index.
class SourceReader {
 public:
  /// Unless it `wants_fields`, it has only ids and versions.
  SourceReader(const Index& index, bool wants_fields);

  /// What a query must give, as its last columns.
  [[nodiscard]] const Terms& columns() const { return columns_; }
  /// Moves to a row of a flat batch.
  void read(const Batch& batch, std::size_t row);

  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] std::uint64_t version() const { return version_; }
  /// Of a column.
  [[nodiscard]] std::span<const Value> values(std::string_view name) const;
  /// Values that SQL has changed or added are in it too.
  void write_source(std::string& out);

 private:
  struct Stored {
    const Property* property;
    DataType element;  ///< Of an array. Nothing for other columns.
    bool is_json = false;
    std::vector<Value> values;
    std::size_t taken = 0;
  };

  /// Some text, and then a value if it has a column.
  struct Piece {
    std::string text;
    Stored* column = nullptr;
    Form form = Form::kPlain;
    bool is_written = false;  ///< The text has it.
  };

  void compile(const Json& shape, const std::string& path, std::vector<Piece>& pieces);
  void write_unmentioned(bool nests, std::string& out);

  const Index& index_;
  Terms columns_;
  std::map<std::string, Stored, std::less<>> stored_;
  std::unordered_map<std::string, std::vector<Piece>> shapes_;
  std::string id_;
  std::uint64_t version_ = 1;
  std::string shape_;
};

/// Leaves of a document what `_source` of a request asks for, by patterns of paths.
struct SourceFilter {
  /// From true, false, patterns, or an object with `includes` and `excludes`.
  explicit SourceFilter(const Json& request);
  [[nodiscard]] std::string apply(std::string source) const;

  bool is_wanted = true;
  std::vector<std::string> includes;
  std::vector<std::string> excludes;
};

}  // namespace tallystick::elastic
