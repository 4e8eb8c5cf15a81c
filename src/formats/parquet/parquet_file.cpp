#include "formats/parquet/parquet_file.h"

#include <fmt/format.h>
#include <parquet/file_reader.h>
#include <parquet/schema.h>
#include <parquet/statistics.h>

#include <cmath>

#include "base/text.h"
#include "formats/arrow/arrow_io.h"
#include "formats/parquet/nested_reader.h"
#include "formats/parquet/value_decoder.h"

namespace tallystick {
namespace {

void check_marks(const ReadableFile& file, bool is_remote) {
  constexpr std::uint64_t kSmallestFile = 12;
  if (file.size() == 0) fail(ErrorCode::kIncorrectData, "The file is empty.");
  std::string start(std::min<std::uint64_t>(4, file.size()), '\0');
  std::string end = start;
  file.read(file.size() - end.size(), end);
  // The start would cost a request, and matters only for the message.
  if (is_remote && end == "PAR1" && file.size() >= kSmallestFile) return;
  file.read(0, start);
  if (start == "PARE") fail(ErrorCode::kNotImplemented, "Encrypted files are not supported.");
  if (start != "PAR1")
    fail(ErrorCode::kIncorrectData, "This is not a Parquet file: it does not start with PAR1.");
  if (end != "PAR1" || file.size() < kSmallestFile) {
    fail(ErrorCode::kIncorrectData, "The file is cut short: it ends at byte {} with no footer.",
         file.size());
  }
}

std::string name_of_unreadable(const parquet::schema::Node& node) {
  const parquet::LogicalType& logical = *node.logical_type();
  if (node.is_repeated() || logical.is_list()) return "Array";
  if (node.is_group()) return logical.is_map() ? "Map" : "Tuple";
  if (!logical.is_decimal()) return logical.ToString();
  const auto& decimal = static_cast<const parquet::DecimalLogicalType&>(logical);
  return fmt::format("Decimal({}, {})", decimal.precision(), decimal.scale());
}

int leaf_count(const parquet::schema::Node& node) {
  if (node.is_primitive()) return 1;
  const auto& group = static_cast<const parquet::schema::GroupNode&>(node);
  int count = 0;
  for (int i = 0; i < group.field_count(); ++i) count += leaf_count(*group.field(i));
  return count;
}

}  // namespace

ParquetFile::ParquetFile(ReadableFiles& files, const std::string& path) : file_(files.open(path)) {
  try {
    check_marks(*file_, files.is_remote());
    footer_ = parquet::ReadMetaData(as_arrow_file(*file_));
  } catch (const std::exception&) {
    rethrow_at(printable(path) + ", footer");
  }
}

std::vector<StoredColumn> ParquetFile::columns() const {
  const parquet::SchemaDescriptor& schema = *footer_->schema();
  std::vector<StoredColumn> columns;
  std::vector<std::optional<DataType>> nested;
  for (int i = 0, leaf = 0; i < schema.group_node()->field_count(); ++i) {
    const parquet::schema::Node& node = *schema.group_node()->field(i);
    const bool is_flat = node.is_primitive() && !node.is_repeated();
    if (!is_flat && nested.empty()) nested = nested_types(*footer_);
    const std::optional<DataType> type = is_flat ? type_of(*schema.Column(leaf)) : nested[i];
    columns.push_back({node.name(), type, type ? type->plain().name() : name_of_unreadable(node),
                       leaf, leaf_count(node)});
    leaf += leaf_count(node);
  }
  return columns;
}

bool ParquetFile::is_always_compressed() const {
  return footer_->writer_version().VersionLt(
      parquet::ApplicationVersion::PARQUET_CPP_10353_FIXED_VERSION());
}

ExpressionPtr read_bound(const std::string& encoded, const parquet::ColumnDescriptor& column,
                         const DataType& type) {
  if (type.is_string()) return make_literal(encoded, type);
  // Writers have ordered the bytes of decimals in several ways.
  if (type.is_decimal() && column.physical_type() >= parquet::Type::BYTE_ARRAY) return nullptr;
  if (type.id == TypeId::kUuid) return nullptr;
  BudgetedPool pool;
  Column bound;
  const std::unique_ptr<ValueDecoder> decoder = ValueDecoder::make(column, pool);
  decoder->start(parquet::Encoding::PLAIN,
                 {reinterpret_cast<const std::uint8_t*>(encoded.data()), encoded.size()}, 1);
  decoder->read(1, bound);
  Value value = bound.view().value(0);
  return type.is_float() && std::isnan(std::get<double>(value))
             ? nullptr
             : make_literal(std::move(value), type);
}

ValueRange stored_range(const parquet::RowGroupMetaData& group, int leaf, const DataType& type) {
  ValueRange range;
  const std::unique_ptr<parquet::ColumnChunkMetaData> chunk = group.ColumnChunk(leaf);
  // Arrow gives none where their writer is known to have sorted the values wrongly.
  const std::shared_ptr<parquet::Statistics> statistics = chunk->statistics();
  range.may_have_nulls = type.nullable;
  if (!statistics) return range;
  if (type.nullable && statistics->HasNullCount()) {
    range.may_have_nulls = statistics->null_count() != 0;
    // Some writers have counted too many.
    range.has_only_nulls = statistics->null_count() == group.num_rows() && !statistics->HasMinMax();
  }
  if (statistics->HasMinMax()) {
    range.least = read_bound(statistics->EncodeMin(), *statistics->descr(), type);
    range.greatest = read_bound(statistics->EncodeMax(), *statistics->descr(), type);
    if (!range.least || !range.greatest) range.least = range.greatest = nullptr;
  }
  return range;
}

}  // namespace tallystick
