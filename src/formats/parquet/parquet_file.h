#pragma once

#include <parquet/metadata.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/pruning.h"
#include "formats/stored_table.h"
#include "io/file_system.h"

namespace tallystick {

/// An open file with its footer.
class ParquetFile {
 public:
  ParquetFile(ReadableFiles& files, const std::string& path);

  [[nodiscard]] const ReadableFile& bytes() const { return *file_; }
  [[nodiscard]] const parquet::FileMetaData& footer() const { return *footer_; }
  [[nodiscard]] const std::shared_ptr<parquet::FileMetaData>& shared_footer() const {
    return footer_;
  }
  [[nodiscard]] std::vector<StoredColumn> columns() const;
  /// Whether its writer compressed version 2 pages that it marked as not compressed.
  [[nodiscard]] bool is_always_compressed() const;

 private:
  std::unique_ptr<ReadableFile> file_;
  std::shared_ptr<parquet::FileMetaData> footer_;
};

/// A literal, or null for what bounds nothing, such as NaN.
[[nodiscard]] ExpressionPtr read_bound(const std::string& encoded,
                                       const parquet::ColumnDescriptor& column,
                                       const DataType& type);

/// What the trustworthy statistics of a chunk say, in the type of its column.
[[nodiscard]] ValueRange stored_range(const parquet::RowGroupMetaData& group, int leaf,
                                      const DataType& type);

}  // namespace tallystick
