#include <parquet/column_writer.h>
#include <parquet/file_writer.h>
#include <parquet/schema.h>

#include <algorithm>

#include "base/numbers.h"
#include "column/column.h"
#include "formats/parquet/arrow_io.h"
#include "formats/writers.h"

namespace tallystick {
namespace {

using parquet::LogicalType;

constexpr std::size_t kRowGroupRows = 1 << 20;
constexpr std::int64_t kRowGroupBytes = 128 << 20;

/// Parquet has no unit coarser than the millisecond.
int stored_digits(const DataType& type) { return std::max(3, (type.scale + 2) / 3 * 3); }

parquet::schema::NodePtr node_for(const Field& field) {
  const DataType& type = field.type;
  const auto node = [&](std::shared_ptr<const LogicalType> logical, parquet::Type::type physical) {
    const auto repetition =
        type.nullable ? parquet::Repetition::OPTIONAL : parquet::Repetition::REQUIRED;
    return parquet::schema::PrimitiveNode::Make(field.name, repetition, std::move(logical),
                                                physical);
  };
  if (type.is_nothing()) return node(LogicalType::Null(), parquet::Type::INT32);
  if (type.is_string()) return node(LogicalType::String(), parquet::Type::BYTE_ARRAY);
  if (type.is_date()) return node(LogicalType::Date(), parquet::Type::INT32);
  if (type.is_time()) {
    using Unit = LogicalType::TimeUnit;
    constexpr std::array kUnits = {Unit::MILLIS, Unit::MICROS, Unit::NANOS};
    return node(LogicalType::Timestamp(true, kUnits[stored_digits(type) / 3 - 1]),
                parquet::Type::INT64);
  }
  if (type.id == TypeId::kBool) return node(LogicalType::None(), parquet::Type::BOOLEAN);
  if (type.is_float())
    return node(LogicalType::None(),
                type.width() == 4 ? parquet::Type::FLOAT : parquet::Type::DOUBLE);
  return node(LogicalType::Int(static_cast<int>(type.width()) * 8, type.is_signed()),
              type.width() == 8 ? parquet::Type::INT64 : parquet::Type::INT32);
}

class ParquetWriter final : public Writer {
 public:
  explicit ParquetWriter(const WriterTarget& target)
      : schema_(target.schema), stream_(as_arrow_output(target.output)) {
    parquet::schema::NodeVector nodes;
    for (const Field& field : schema_) nodes.push_back(node_for(field));
    const auto root =
        parquet::schema::GroupNode::Make("schema", parquet::Repetition::REQUIRED, nodes);
    parquet::WriterProperties::Builder properties;
    properties.compression(parquet::Compression::SNAPPY)->enable_page_checksum();
    file_ = parquet::ParquetFileWriter::Open(
        stream_, std::static_pointer_cast<parquet::schema::GroupNode>(root), properties.build());
  }

  // Arrow writes a footer when its writer is destroyed, which would make a part look whole.
  ~ParquetWriter() override { static_cast<void>(stream_->Close()); }

  void write(const Batch& batch) override {
    if (group_ == nullptr || group_rows_ + batch.rows > kRowGroupRows ||
        group_bytes_ >= kRowGroupBytes) {
      group_ = file_->AppendBufferedRowGroup();
      group_rows_ = 0;
      group_bytes_ = 0;
      reservation_ = {};
    }
    for (std::size_t i = 0; i < schema_.size(); ++i) {
      write_column(flatten(batch.columns[i], room_), schema_[i],
                   *group_->column(static_cast<int>(i)));
    }
    group_rows_ += batch.rows;
    const std::int64_t held =
        group_->total_compressed_bytes() + group_->total_compressed_bytes_written();
    if (held > group_bytes_) reservation_.grow(held - std::exchange(group_bytes_, held));
  }

  void finish() override { file_->Close(); }

 private:
  void write_column(const Vector& values, const Field& field, parquet::ColumnWriter& writer) {
    const DataType& type = field.type;
    dispatch(values.physical, [&]<typename T>() {
      const auto same = [](T value) { return value; };
      if constexpr (kIsString<T> || std::is_floating_point_v<T>) {
        using Stored = std::conditional_t<
            kIsString<T>, parquet::ByteArrayType,
            std::conditional_t<sizeof(T) == 4, parquet::FloatType, parquet::DoubleType>>;
        write_as<Stored, T>(values, writer, same);
      } else if (type.is_time()) {
        const std::int64_t factor = kPowersOfTen[stored_digits(type) - type.scale];
        write_as<parquet::Int64Type, T>(values, writer, [&](T ticks) {
          if (!fits<std::int64_t>(Int128{ticks} * factor)) {
            fail(ErrorCode::kOutOfRange, "Column {}: a time does not fit Parquet's nanoseconds.",
                 field.name);
          }
          return static_cast<std::int64_t>(ticks) * factor;
        });
      } else if (type.id == TypeId::kBool) {
        write_as<parquet::BooleanType, T>(values, writer, same);
      } else {
        write_as<std::conditional_t<sizeof(T) == 8, parquet::Int64Type, parquet::Int32Type>, T>(
            values, writer, same);
      }
    });
  }

  template <typename ParquetType, typename T, typename Convert>
  void write_as(const Vector& values, parquet::ColumnWriter& writer, Convert convert) {
    using Stored = ParquetType::c_type;
    stored_.resize(values.size * sizeof(Stored));
    auto* stored = reinterpret_cast<Stored*>(stored_.data());
    std::size_t present = 0;
    for (std::size_t row = 0; row < values.size; ++row) {
      levels_[row] = values.is_null(row) ? 0 : 1;
      if (levels_[row] != 0) stored[present++] = static_cast<Stored>(convert(values.as<T>()[row]));
    }
    static_cast<parquet::TypedColumnWriter<ParquetType>&>(writer).WriteBatch(
        static_cast<std::int64_t>(values.size), levels_.data(), nullptr, stored);
  }

  Schema schema_;
  std::shared_ptr<arrow::io::OutputStream> stream_;
  std::unique_ptr<parquet::ParquetFileWriter> file_;
  parquet::RowGroupWriter* group_ = nullptr;
  std::size_t group_rows_ = 0;
  std::int64_t group_bytes_ = 0;
  Reservation reservation_;

  Column room_;
  Buffer<std::byte> stored_;
  Buffer<std::int16_t> levels_{kBatchRows};
};

}  // namespace

std::unique_ptr<Writer> make_parquet_writer(const WriterTarget& target) {
  return std::make_unique<ParquetWriter>(target);
}

}  // namespace tallystick
