#include <arrow/adapters/orc/adapter.h>
#include <arrow/builder.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/table_builder.h>
#include <arrow/util/decimal.h>

#include "column/decimal.h"
#include "column/encoding.h"
#include "formats/arrow/arrow_columns.h"
#include "formats/arrow/arrow_io.h"
#include "formats/converting_writer.h"
#include "formats/writers.h"

namespace tallystick {

namespace {

using enum TypeId;

constexpr std::int64_t kMostRows = 1 << 16;
constexpr std::int64_t kMostBytes = 16 << 20;

DataType in_arrow(const DataType& type) {
  if (type.is_date()) return kDate32;
  if (type.is_time()) return DataType::date_time64((type.scale + 2) / 3 * 3, type.time_zone);
  return type.is_interval() ? kInt64 : type;
}

/// It has no unsigned integers, and no type for NULL.
DataType in_orc(const DataType& type) {
  if (type.is_nothing()) return kString;
  if (type.is_time()) return DataType::date_time64(9, "UTC");
  return type.is_integer() && !type.is_signed() && type.id != kBool
             ? DataType::integer(true, 2 * type.width())
             : in_arrow(type);
}

std::shared_ptr<arrow::DataType> arrow_type(const DataType& type);

std::shared_ptr<arrow::Field> arrow_field(const std::string& name, const DataType& type) {
  return arrow::field(name, arrow_type(type), type.nullable);
}

std::shared_ptr<arrow::DataType> arrow_type(const DataType& type) {
  if (type.is_array()) return arrow::list(arrow_field("item", type.parts[0]));
  if (type.is_map())
    return arrow::map(arrow_type(type.parts[0]), arrow_field("value", type.parts[1]));
  if (type.is_tuple()) {
    arrow::FieldVector fields;
    for (std::size_t i = 0; i < type.parts.size(); ++i)
      fields.push_back(arrow_field(
          type.field_names.empty() ? std::to_string(i + 1) : type.field_names[i], type.parts[i]));
    return arrow::struct_(fields);
  }
  if (type.is_nothing()) return arrow::null();
  if (type.id == kBool) return arrow::boolean();
  if (type.is_date()) return arrow::date32();
  if (type.is_time())
    return arrow::timestamp(static_cast<arrow::TimeUnit::type>(type.scale / 3),
                            type.time_zone.empty() ? "UTC" : type.time_zone);
  if (type.is_decimal()) return arrow::decimal128(type.precision, type.scale);
  if (!type.is_number()) return type.id == kString ? arrow::utf8() : arrow::binary();
  return dispatch_number(type.physical(),
                         []<typename T>() { return arrow::CTypeTraits<T>::type_singleton(); });
}

template <typename Builder>
Builder& as(arrow::ArrayBuilder& builder) {
  return static_cast<Builder&>(builder);
}

void append_value(const DataType& type, const Vector& flat, std::size_t row,
                  arrow::ArrayBuilder& out);

void append_nested(const DataType& type, std::string_view bytes, arrow::ArrayBuilder& out) {
  DecodedValue decoded;
  const auto append_part = [&](std::size_t i, arrow::ArrayBuilder* part) {
    append_value(type.parts[i], decoded.take(type.parts[i], bytes), 0, *part);
  };
  if (type.is_tuple()) {
    check(as<arrow::StructBuilder>(out).Append());
    for (int i = 0; i < out.num_children(); ++i) append_part(i, out.child(i));
  } else if (type.is_array()) {
    check(as<arrow::ListBuilder>(out).Append());
    while (take_one_more(bytes)) append_part(0, as<arrow::ListBuilder>(out).value_builder());
  } else {
    auto& map = as<arrow::MapBuilder>(out);
    for (check(map.Append()); take_one_more(bytes); append_part(1, map.item_builder()))
      append_part(0, map.key_builder());
  }
}

arrow::Status append_plain(const DataType& type, const Vector& flat, std::size_t row,
                           arrow::ArrayBuilder& out) {
  if (type.id == kBool)
    return as<arrow::BooleanBuilder>(out).Append(flat.as<std::uint8_t>()[row] != 0);
  if (type.is_date()) return as<arrow::Date32Builder>(out).Append(flat.as<std::int32_t>()[row]);
  if (type.is_time()) return as<arrow::TimestampBuilder>(out).Append(flat.as<std::int64_t>()[row]);
  if (type.is_decimal()) {
    const Int128 units = units_at(flat, row);
    return as<arrow::Decimal128Builder>(out).Append(arrow::Decimal128(
        static_cast<std::int64_t>(units >> 64), static_cast<std::uint64_t>(units)));
  }
  if (!type.is_number())
    return as<arrow::BinaryBuilder>(out).Append(flat.as<std::string_view>()[row]);
  return dispatch_number(flat.physical, [&]<typename T>() {
    return as<typename arrow::CTypeTraits<T>::BuilderType>(out).Append(flat.as<T>()[row]);
  });
}

void append_value(const DataType& type, const Vector& flat, std::size_t row,
                  arrow::ArrayBuilder& out) {
  if (flat.is_null(row) || type.is_nothing()) {
    check(out.AppendNull());
  } else if (type.is_nested()) {
    append_nested(type, flat.as<std::string_view>()[row], out);
  } else {
    check(append_plain(type, flat, row, out));
  }
}

/// Arrow's file, its stream, or ORC.
class ArrowWriter final : public Writer {
 public:
  explicit ArrowWriter(const WriterTarget& target)
      : types_(types_of(target.schema)), stream_(as_arrow_output(target.output)) {
    arrow::FieldVector fields;
    for (const auto& [name, type] : target.schema) fields.push_back(arrow_field(name, type));
    const std::shared_ptr<arrow::Schema> schema = arrow::schema(fields);
    rows_ = checked(arrow::RecordBatchBuilder::Make(schema, &pool_, 0));
    if (target.format.family == FormatFamily::kOrc) {
      arrow::adapters::orc::WriteOptions options;
      options.compression = arrow::Compression::ZSTD;
      orc_ = checked(arrow::adapters::orc::ORCFileWriter::Open(stream_.get(), options));
    } else {
      ipc_ = checked(target.format.family == FormatFamily::kArrow
                         ? arrow::ipc::MakeFileWriter(stream_, schema)
                         : arrow::ipc::MakeStreamWriter(stream_, schema));
    }
  }

  void write(const Batch& batch) override {
    for (int i = 0; i < std::ssize(types_); ++i) {
      const Vector flat = flatten(batch.columns[i], room_);
      for (std::size_t row = 0; row < flat.size; ++row)
        append_value(types_[i], flat, row, *rows_->GetField(i));
    }
    if (rows_->GetField(0)->length() >= kMostRows || pool_.bytes_allocated() >= kMostBytes) flush();
  }

  void finish() override {
    // ORC learns its columns from the first batch, so it gets one even without rows.
    if (orc_ || rows_->GetField(0)->length() > 0) flush();
    check(orc_ ? orc_->Close() : ipc_->Close());
  }

 private:
  void flush() {
    const std::shared_ptr<arrow::RecordBatch> batch = checked(rows_->Flush());
    check(orc_ ? orc_->Write(*batch) : ipc_->WriteRecordBatch(*batch));
  }

  std::vector<DataType> types_;
  BudgetedPool pool_;
  std::shared_ptr<arrow::io::OutputStream> stream_;
  std::unique_ptr<arrow::RecordBatchBuilder> rows_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> ipc_;
  std::unique_ptr<arrow::adapters::orc::ORCFileWriter> orc_;
  Column room_;
};

}  // namespace

std::unique_ptr<Writer> make_arrow_writer(const WriterTarget& target) {
  return with_common_types(
      target, [](const WriterTarget& own) { return std::make_unique<ArrowWriter>(own); },
      target.format.family == FormatFamily::kOrc ? in_orc : in_arrow);
}

}  // namespace tallystick
