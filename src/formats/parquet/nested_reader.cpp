#include "formats/parquet/nested_reader.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <numeric>

#include "formats/arrow/arrow_columns.h"

namespace tallystick {
namespace {

parquet::ArrowReaderProperties properties() {
  parquet::ArrowReaderProperties chosen(false);
  chosen.set_pre_buffer(false);
  chosen.set_batch_size(kBatchRows);
  chosen.set_arrow_extensions_enabled(false);
  return chosen;
}

}  // namespace

std::vector<std::optional<DataType>> nested_types(const parquet::FileMetaData& footer) {
  std::shared_ptr<arrow::Schema> schema;
  std::vector<std::optional<DataType>> types(footer.schema()->group_node()->field_count());
  if (!parquet::arrow::FromParquetSchema(footer.schema(), properties(), footer.key_value_metadata(),
                                         &schema)
           .ok())
    return types;
  for (int i = 0; i < schema->num_fields(); ++i) {
    try {
      types[i] = type_of(*schema->field(i));
    } catch (const Error&) {
      types[i]
          .reset();  // Past the limits of a type, which must not keep the other columns from use.
    }
  }
  return types;
}

NestedReader::NestedReader(const ParquetFile& file, int row_group, const StoredColumn& column,
                           DataType type)
    : type_(std::move(type)) {
  parquet::ReaderProperties pages(&pool_);
  pages.enable_buffered_stream();
  pages.set_page_checksum_verification(true);
  PARQUET_ASSIGN_OR_THROW(file_, parquet::arrow::FileReader::Make(
                                     &pool_,
                                     parquet::ParquetFileReader::Open(as_arrow_file(file.bytes()),
                                                                      pages, file.shared_footer()),
                                     properties()));
  std::vector<int> leaves(column.leaf_count);
  std::iota(leaves.begin(), leaves.end(), column.leaf);
  PARQUET_ASSIGN_OR_THROW(batches_, file_->GetRecordBatchReader({row_group}, leaves));
}

std::size_t NestedReader::rows_ahead() {
  while (given_ == rows_.size()) {
    PARQUET_ASSIGN_OR_THROW(const auto batch, batches_->Next());
    if (!batch) fail(ErrorCode::kIncorrectData, "The column has fewer rows than the footer says.");
    PARQUET_THROW_NOT_OK(batch->Validate());
    rows_ = to_column(*batch->column(0), type_);
    given_ = 0;
  }
  return rows_.size() - given_;
}

Vector NestedReader::read(std::size_t rows) {
  return rows_.view().slice(std::exchange(given_, given_ + rows), rows);
}

}  // namespace tallystick
