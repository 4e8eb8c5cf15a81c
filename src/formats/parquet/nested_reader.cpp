#include "formats/parquet/nested_reader.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <numeric>

#include "base/query_context.h"
#include "formats/arrow/arrow_columns.h"
#include "formats/parquet/value_decoder.h"

namespace tallystick {
namespace {

parquet::ArrowReaderProperties properties() {
  parquet::ArrowReaderProperties chosen(false);
  chosen.set_pre_buffer(false);
  chosen.set_batch_size(kBatchRows);
  chosen.set_arrow_extensions_enabled(false);
  return chosen;
}

/// Arrow lets an INT96 time wrap around if it is past 64 bits of nanoseconds, as the year 9999 is.
/// Our own decoder refuses it.
void check_times(parquet::Int96Reader& leaf, arrow::MemoryPool& pool) {
  const std::unique_ptr<ValueDecoder> decoder = ValueDecoder::make(*leaf.descr(), pool);
  Buffer<std::int16_t> definitions(kBatchRows);
  Buffer<std::int16_t> repetitions(kBatchRows);
  Buffer<parquet::Int96> times(kBatchRows);
  Column unused;
  while (leaf.HasNext()) {
    check_cancelled();
    std::int64_t count = 0;
    leaf.ReadBatch(kBatchRows, definitions.data(), repetitions.data(), times.data(), &count);
    decoder->start(
        parquet::Encoding::PLAIN,
        {reinterpret_cast<const std::uint8_t*>(times.data()), count * sizeof(parquet::Int96)},
        static_cast<int>(count));
    decoder->read(count, unused);
  }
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
      continue;  // Past the limits of a type, which must not keep the other columns from use.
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
  for (const int leaf : leaves) {
    if (file.footer().schema()->Column(leaf)->physical_type() != parquet::Type::INT96) continue;
    const auto group = file_->parquet_reader()->RowGroup(row_group);
    check_times(static_cast<parquet::Int96Reader&>(*group->Column(leaf)), pool_);
  }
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
