#pragma once

#include <optional>

#include "formats/stored_table.h"

namespace tallystick {

/// Reads one part of a file, from its start to its end.
class BatchReader {
 public:
  virtual ~BatchReader() = default;

  /// Adds some rows to the empty `columns`, which are one for each of the file's, and returns how
  /// many. Nothing at the end. It may leave out the columns that are not wanted.
  [[nodiscard]] virtual std::optional<std::size_t> read(std::span<Column> columns) = 0;
};

struct PartRequest {
  const ReadableFile& file;
  const FileSet& set;
  const FileOutline& outline;
  std::size_t part;
  std::vector<int> wanted;  ///< Positions among the file's columns, in order.
};

/// A format whose values have types, and that has nothing to prune by.
struct BatchFormat {
  FileOutline (*outline)(const ReadableFile& file, const FileSet& set);
  std::unique_ptr<BatchReader> (*open)(const PartRequest& request);
  bool is_text = false;  ///< It may start with a byte order mark.
};

[[nodiscard]] std::unique_ptr<FileTable> make_batch_table(const FileSet& set, BatchFormat format);

/// Of a file that is one part, and has these columns.
[[nodiscard]] FileOutline outline_of(const ReadableFile& file, const Schema& schema);

}  // namespace tallystick
