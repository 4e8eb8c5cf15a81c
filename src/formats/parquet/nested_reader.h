#pragma once

#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>

#include "column/column.h"
#include "formats/arrow/arrow_io.h"
#include "formats/parquet/parquet_file.h"

namespace tallystick {

/// The type of each column at the top of a file's schema, as NestedReader would give it.
[[nodiscard]] std::vector<std::optional<DataType>> nested_types(
    const parquet::FileMetaData& footer);

/// Reads a list, map or struct in one row group. Arrow puts its rows together from their levels.
class NestedReader {
 public:
  /// The file must outlive it.
  NestedReader(const ParquetFile& file, int row_group, const StoredColumn& column, DataType type);

  /// How many rows the next read() may take: at least one.
  [[nodiscard]] std::size_t rows_ahead();
  /// Holds until the next call of any method.
  [[nodiscard]] Vector read(std::size_t rows);

  void skip(std::size_t rows) {
    while (rows > 0) rows -= read(std::min(rows, rows_ahead())).size;
  }

 private:
  BudgetedPool pool_;
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  DataType type_;
  Column rows_;
  std::size_t given_ = 0;
};

}  // namespace tallystick
