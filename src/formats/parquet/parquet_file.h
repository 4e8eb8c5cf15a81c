#pragma once

#include <parquet/metadata.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/pruning.h"
#include "io/file_system.h"

namespace tallystick {

/// A column at the top of a file's schema.
struct StoredColumn {
  std::string name;
  std::optional<DataType> type;  ///< Nothing if we cannot read it.
  std::string type_name;
  int leaf = 0;  ///< Its position among the chunks of a row group.
  int leaf_count = 1;
};

/// An open file with its footer.
class ParquetFile {
 public:
  ParquetFile(FileSystem& files, const std::string& path);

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

/// What the trustworthy statistics of a chunk say, in the type of its column.
[[nodiscard]] ValueRange stored_range(const parquet::RowGroupMetaData& group, int leaf,
                                      const DataType& type);

/// Call it in a catch block. Throws the error again with `place` in front, and turns what the
/// Parquet library throws into an Error.
[[noreturn]] void rethrow_at(const std::string& place);

}  // namespace tallystick
