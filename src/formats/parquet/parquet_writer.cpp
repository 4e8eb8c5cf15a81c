#include <parquet/column_writer.h>
#include <parquet/file_writer.h>
#include <parquet/schema.h>

#include <algorithm>

#include "base/numbers.h"
#include "column/column.h"
#include "column/decimal.h"
#include "column/encoding.h"
#include "formats/arrow/arrow_io.h"
#include "formats/converting_writer.h"
#include "formats/writers.h"

namespace tallystick {
namespace {

using parquet::LogicalType;

constexpr std::size_t kRowGroupRows = 1 << 20;
constexpr std::int64_t kRowGroupBytes = 128 << 20;

/// Parquet has no unit coarser than the millisecond.
int time_digits(const DataType& type) { return std::max(3, (type.scale + 2) / 3 * 3); }

parquet::schema::NodePtr node_for(const Field& field) {
  const DataType& type = field.type;
  const auto node = [&](std::shared_ptr<const LogicalType> logical, parquet::Type::type physical) {
    const auto repetition =
        type.nullable ? parquet::Repetition::OPTIONAL : parquet::Repetition::REQUIRED;
    return parquet::schema::PrimitiveNode::Make(field.name, repetition, std::move(logical),
                                                physical, type.is_encoded() ? sizeof(Int128) : -1);
  };
  const auto group = [&](std::shared_ptr<const LogicalType> logical,
                         const parquet::schema::NodeVector& nodes) {
    return parquet::schema::GroupNode::Make(
        field.name, type.nullable ? parquet::Repetition::OPTIONAL : parquet::Repetition::REQUIRED,
        nodes, std::move(logical));
  };
  if (type.is_nested()) {
    if (type.parts.empty())
      fail(ErrorCode::kNotImplemented, "Column {}: Parquet cannot hold an empty tuple.",
           field.name);
    parquet::schema::NodeVector parts;
    for (std::size_t i = 0; i < type.parts.size(); ++i) {
      const std::string name = type.is_array()            ? "element"
                               : type.is_map()            ? (i == 0 ? "key" : "value")
                               : type.field_names.empty() ? std::to_string(i + 1)
                                                          : type.field_names[i];
      const DataType& part = type.parts[i];
      // Nothing is an optional column, which a key must not be. Such a map has no entries.
      const bool is_unknown_key = type.is_map() && i == 0 && part.is_nothing();
      parts.push_back(node_for(
          {name, is_unknown_key ? DataType(TypeId::kInt32) : part.or_null(part.is_nothing())}));
    }
    if (type.is_tuple()) return group(nullptr, parts);
    return group(type.is_map() ? LogicalType::Map() : LogicalType::List(),
                 {parquet::schema::GroupNode::Make(type.is_map() ? "key_value" : "list",
                                                   parquet::Repetition::REPEATED, parts)});
  }
  if (type.is_decimal())
    return node(LogicalType::Decimal(type.precision, type.scale),
                type.is_encoded() ? parquet::Type::FIXED_LEN_BYTE_ARRAY : parquet::Type::INT64);
  if (type.is_state() || type.is_fixed_string())
    return node(LogicalType::None(), parquet::Type::BYTE_ARRAY);
  if (type.is_nothing()) return node(LogicalType::Null(), parquet::Type::INT32);
  if (type.is_string()) return node(LogicalType::String(), parquet::Type::BYTE_ARRAY);
  if (type.is_date()) return node(LogicalType::Date(), parquet::Type::INT32);
  if (type.is_time()) {
    using Unit = LogicalType::TimeUnit;
    constexpr std::array kUnits = {Unit::MILLIS, Unit::MICROS, Unit::NANOS};
    return node(LogicalType::Timestamp(true, kUnits[time_digits(type) / 3 - 1]),
                parquet::Type::INT64);
  }
  if (type.is_interval()) return node(LogicalType::Int(64, true), parquet::Type::INT64);
  if (type.id == TypeId::kBool) return node(LogicalType::None(), parquet::Type::BOOLEAN);
  if (type.is_float())
    return node(LogicalType::None(),
                type.width() == 4 ? parquet::Type::FLOAT : parquet::Type::DOUBLE);
  return node(LogicalType::Int(static_cast<int>(type.width()) * 8, type.is_signed()),
              type.width() == 8 ? parquet::Type::INT64 : parquet::Type::INT32);
}

/// The values of one stored column of a nested type, with where each stands in its row.
struct Leaf {
  DataType type;
  Column values;  ///< NULL wherever there is no value.
  Buffer<std::int16_t> definitions;
  Buffer<std::int16_t> repetitions;
};

void add_leaves(const DataType& type, std::vector<Leaf>& leaves) {
  if (!type.is_nested()) leaves.push_back({type, Column(type.physical())});
  for (std::size_t i = 0; type.is_nested() && i < type.parts.size(); ++i)
    add_leaves(type.parts[i], leaves);
}

struct Levels {
  std::int16_t definition = 0;
  std::int16_t repetition = 0;
  std::int16_t lists = 0;
};

/// Takes an encoded value off `bytes`, or without them notes its absence. Returns the next leaf.
Leaf* shred(const DataType& type, std::string_view* bytes, Levels at, Leaf* leaf) {
  if (!type.is_nested()) {
    bytes != nullptr ? decode_value(type, *bytes, leaf->values) : leaf->values.append(Value());
    leaf->definitions.push_back(
        at.definition +
        (type.nullable && !leaf->values.view().is_null(leaf->repetitions.size()) ? 1 : 0));
    leaf->repetitions.push_back(at.repetition);
    return leaf + 1;
  }
  if (bytes != nullptr && type.nullable)
    take_one_more(*bytes) ? void(bytes = nullptr) : void(++at.definition);
  const auto shred_parts = [&](std::string_view* from) {
    Leaf* next = leaf;
    for (const DataType& part : type.parts) next = shred(part, from, at, next);
    return next;
  };
  if (type.is_tuple()) return shred_parts(bytes);
  if (bytes == nullptr || !take_one_more(*bytes)) return shred_parts(nullptr);
  ++at.definition;
  ++at.lists;
  Leaf* next = shred_parts(bytes);
  for (at.repetition = at.lists; take_one_more(*bytes);) shred_parts(bytes);
  return next;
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
    properties.compression(parquet::Compression::SNAPPY)
        ->enable_page_checksum()
        ->enable_write_page_index();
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
    next_column_ = 0;
    for (std::size_t i = 0; i < schema_.size(); ++i) {
      const Vector values = flatten(batch.columns[i], room_);
      if (schema_[i].type.is_nested()) {
        write_nested(values, schema_[i]);
        continue;
      }
      for (std::size_t row = 0; row < values.size; ++row)
        levels_[row] = values.is_null(row) ? 0 : 1;
      write_column(values, schema_[i], {*group_->column(next_column_++), levels_.data(), nullptr});
    }
    group_rows_ += batch.rows;
    const std::int64_t held =
        group_->total_compressed_bytes() + group_->total_compressed_bytes_written();
    if (held > group_bytes_) reservation_.grow(held - std::exchange(group_bytes_, held));
  }

  void finish() override { file_->Close(); }

 private:
  struct Destination {
    parquet::ColumnWriter& column;
    const std::int16_t* definitions;
    const std::int16_t* repetitions;
  };

  void write_nested(const Vector& values, const Field& field) {
    std::vector<Leaf> leaves;
    add_leaves(field.type, leaves);
    Bytes encoded;
    for (std::size_t row = 0; row < values.size; ++row) {
      encoded.clear();
      encode_value(field.type, values, row, encoded);
      std::string_view bytes = encoded;
      shred(field.type, &bytes, {}, leaves.data());
    }
    for (const Leaf& leaf : leaves) {
      write_column(
          leaf.values.view(), {field.name, leaf.type},
          {*group_->column(next_column_++), leaf.definitions.data(), leaf.repetitions.data()});
    }
  }

  void write_column(const Vector& values, const Field& field, const Destination& writer) {
    const DataType& type = field.type;
    if (type.is_encoded()) {
      Arena room;
      write_as<parquet::FLBAType, std::string_view>(values, writer, [&](std::string_view decimal) {
        WideDecimal bytes = to_wide_decimal(from_wide_decimal(decimal));
        bytes[0] ^= '\x80';
        return reinterpret_cast<const std::uint8_t*>(
            room.copy({bytes.data(), bytes.size()}).data());
      });
      return;
    }
    dispatch(values.physical, [&]<typename T>() {
      const auto same = [](T value) { return value; };
      if constexpr (kIsString<T> || std::is_floating_point_v<T>) {
        using Stored = std::conditional_t<
            kIsString<T>, parquet::ByteArrayType,
            std::conditional_t<sizeof(T) == 4, parquet::FloatType, parquet::DoubleType>>;
        write_as<Stored, T>(values, writer, same);
      } else if (type.is_time()) {
        const std::int64_t factor = kPowersOfTen[time_digits(type) - type.scale];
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
  void write_as(const Vector& values, const Destination& writer, Convert convert) {
    using Stored = ParquetType::c_type;
    stored_.resize(values.size * sizeof(Stored));
    auto* stored = reinterpret_cast<Stored*>(stored_.data());
    std::size_t present = 0;
    for (std::size_t row = 0; row < values.size; ++row) {
      if (!values.is_null(row))
        stored[present++] = static_cast<Stored>(convert(values.as<T>()[row]));
    }
    static_cast<parquet::TypedColumnWriter<ParquetType>&>(writer.column)
        .WriteBatch(static_cast<std::int64_t>(values.size), writer.definitions, writer.repetitions,
                    stored);
  }

  Schema schema_;
  std::shared_ptr<arrow::io::OutputStream> stream_;
  std::unique_ptr<parquet::ParquetFileWriter> file_;
  parquet::RowGroupWriter* group_ = nullptr;
  int next_column_ = 0;
  std::size_t group_rows_ = 0;
  std::int64_t group_bytes_ = 0;
  Reservation reservation_;

  Column room_;
  Buffer<std::byte> stored_;
  Buffer<std::int16_t> levels_{kBatchRows};
};

}  // namespace

std::unique_ptr<Writer> make_parquet_writer(const WriterTarget& target) {
  return with_common_types(
      target, [](const WriterTarget& own) { return std::make_unique<ParquetWriter>(own); });
}

}  // namespace tallystick
