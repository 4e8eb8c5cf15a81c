#include "formats/parquet/value_decoder.h"

#include <arrow/util/float16.h>
#include <parquet/encoding.h>
#include <parquet/schema.h>

#include <algorithm>

#include "base/numbers.h"
#include "column/calendar.h"
#include "column/decimal.h"
#include "formats/arrow/arrow_columns.h"

namespace tallystick {
namespace {

using parquet::LogicalType;

DataType timestamp_type(const LogicalType& logical) {
  const auto unit = static_cast<const parquet::TimestampLogicalType&>(logical).time_unit();
  const int digits =
      unit == LogicalType::TimeUnit::MILLIS ? 3 : (unit == LogicalType::TimeUnit::MICROS ? 6 : 9);
  return DataType::date_time64(digits, "UTC");
}

std::optional<DataType> plain_type_of(const parquet::ColumnDescriptor& column) {
  const LogicalType& logical = *column.logical_type();
  if (logical.is_UUID()) return TypeId::kUuid;
  if (logical.is_interval() ||
      (logical.is_decimal() && column.type_precision() > kMostDecimalDigits))
    return std::nullopt;
  if (logical.is_decimal()) return DataType::decimal(column.type_precision(), column.type_scale());
  if (logical.is_date()) return TypeId::kDate32;
  if (logical.is_timestamp()) return timestamp_type(logical);
  if (logical.is_float16()) return TypeId::kFloat32;
  if (logical.is_int()) {
    const auto& integer = static_cast<const parquet::IntLogicalType&>(logical);
    return DataType::integer(integer.is_signed(), integer.bit_width() / 8);
  }
  switch (column.physical_type()) {
    case parquet::Type::BOOLEAN:
      return TypeId::kBool;
    case parquet::Type::INT32:
      return TypeId::kInt32;
    case parquet::Type::INT64:
      return TypeId::kInt64;
    case parquet::Type::INT96:
      return DataType::date_time64(9, "UTC");
    case parquet::Type::FLOAT:
      return TypeId::kFloat32;
    case parquet::Type::DOUBLE:
      return TypeId::kFloat64;
    case parquet::Type::BYTE_ARRAY:
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return TypeId::kString;
    default:
      return std::nullopt;
  }
}

template <typename T>
void check_range(std::span<const T> values, std::pair<std::int64_t, std::int64_t> range,
                 const DataType& type) {
  T least = std::numeric_limits<T>::max();
  T greatest = std::numeric_limits<T>::min();
  for (const T value : values) {
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
  if (least < range.first || greatest > range.second) {
    fail(ErrorCode::kOutOfRange, "The stored value {} is outside {}.",
         least < range.first ? least : greatest, type.name());
  }
}

std::int64_t to_nanoseconds(const parquet::Int96& time) {
  constexpr std::int64_t kJulianDayOf1970 = 2'440'588;
  const std::int64_t day = static_cast<std::int32_t>(time.value[2]) - kJulianDayOf1970;
  const Int128 exact = Int128{day} * kSecondsPerDay * kPowersOfTen[9] +
                       load_unaligned<std::int64_t>(time.value.data());
  if (!fits<std::int64_t>(exact)) {
    fail(ErrorCode::kOutOfRange,
         "An INT96 time lies outside the years 1678 to 2261 of DateTime64(9).");
  }
  return static_cast<std::int64_t>(exact);
}

/// Two's complement of any length. Nothing if it is past 128 bits.
std::optional<Int128> from_big_endian(std::span<const std::uint8_t> bytes) {
  Int128 value = !bytes.empty() && bytes[0] >= 0x80 ? -1 : 0;
  for (const std::uint8_t byte : bytes) {
    if (__builtin_mul_overflow(value, 256, &value)) return std::nullopt;
    value |= byte;
  }
  return value;
}

[[noreturn]] void fail_short() {
  fail(ErrorCode::kIncorrectData, "A page has fewer values than its header says.");
}

template <typename Decoder, typename Stored>
void decode_all(Decoder& decoder, std::size_t count, Stored* out) {
  if (count > 0 && std::cmp_not_equal(decoder.Decode(out, static_cast<int>(count)), count))
    fail_short();
}

/// Takes strings off the front of a plain page, where each follows its length.
void take_strings(std::span<const std::uint8_t>& page, std::span<std::string_view> out) {
  const auto* next = reinterpret_cast<const char*>(page.data());
  const char* const end = next + page.size();
  for (std::string_view& text : out) {
    // The page is padded.
    const std::size_t length = load_unaligned<std::uint32_t>(next);
    if (std::cmp_less(end - next, length + 4)) fail_short();
    text = {next + 4, length};
    next += length + 4;
  }
  page = page.last(end - next);
}

template <typename ParquetType>
class TypedDecoder final : public ValueDecoder {
  using Stored = ParquetType::c_type;

 public:
  TypedDecoder(const parquet::ColumnDescriptor& column, arrow::MemoryPool& pool)
      : column_(column), pool_(pool), type_(plain_type_of(column).value_or(DataType())) {}

  void start(parquet::Encoding::type encoding, std::span<const std::uint8_t> bytes,
             int count) override {
    plain_strings_.reset();
    if (std::is_same_v<Stored, parquet::ByteArray> && type_.is_string() &&
        encoding == parquet::Encoding::PLAIN) {
      plain_strings_ = bytes;
      return;
    }
    // DuckDB writes the deltas of UInt32 with up to 33 bits, which Arrow takes only for INT64.
    // The low 32 bits of the sums are the same.
    if (std::is_same_v<Stored, std::int32_t> &&
        encoding == parquet::Encoding::DELTA_BINARY_PACKED) {
      wide_decoder_ = parquet::MakeTypedDecoder<parquet::Int64Type>(encoding, nullptr, &pool_);
      wide_decoder_->SetData(count, bytes.data(), static_cast<int>(bytes.size()));
      return;
    }
    wide_decoder_.reset();
    if (!decoder_ || decoder_->encoding() != encoding) {
      decoder_ = parquet::MakeTypedDecoder<ParquetType>(encoding, &column_, &pool_);
    }
    decoder_->SetData(count, bytes.data(), static_cast<int>(bytes.size()));
  }

  void read(std::size_t count, Column& out) override {
    out.reset(type_.physical());
    if (plain_strings_) {
      take_strings(*plain_strings_, {out.extend<std::string_view>(count), count});
      return;
    }
    if constexpr (std::is_arithmetic_v<Stored>) {
      if (sizeof(Stored) == type_.width() && !type_.is_decimal()) {
        auto* values = out.extend<Stored>(count);
        decode(count, values);
        if constexpr (std::is_signed_v<Stored> && std::is_integral_v<Stored>) {
          if (type_.is_temporal())
            check_range<Stored>({values, count}, temporal_range(type_), type_);
        }
        return;
      }
    }
    stored_.resize(count);
    decode(count, stored_.data());
    type_.is_decimal() ? convert_decimals(out) : convert(out);
  }

 private:
  void decode(std::size_t count, Stored* out) {
    if constexpr (std::is_same_v<Stored, std::int32_t>) {
      if (wide_decoder_) {
        wide_.resize(count);
        decode_all(*wide_decoder_, count, wide_.data());
        std::ranges::copy(wide_, out);
        return;
      }
    }
    decode_all(*decoder_, count, out);
  }

  template <typename T, typename Convert>
  void convert_each(Column& out, Convert convert) {
    std::ranges::transform(stored_, out.extend<T>(stored_.size()), convert);
  }

  void convert_decimals(Column& out) {
    for (const Stored& value : stored_) {
      std::optional<Int128> units;
      if constexpr (std::is_integral_v<Stored>) units = value;
      if constexpr (std::is_same_v<Stored, parquet::ByteArray>)
        units = from_big_endian({value.ptr, value.len});
      if constexpr (std::is_same_v<Stored, parquet::FixedLenByteArray>)
        units = from_big_endian({value.ptr, static_cast<std::size_t>(column_.type_length())});
      if (!units || !fits_decimal(*units, type_))
        fail(ErrorCode::kOutOfRange, "A stored value is outside {}.", type_.name());
      push_units(*units, out);
    }
  }

  void convert(Column& out) {
    if constexpr (std::is_same_v<Stored, std::int32_t>) {
      dispatch_integer(type_.physical(), [&]<typename T>() {
        if constexpr (sizeof(T) < sizeof(Stored)) {
          check_range<Stored>(
              stored_, {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()}, type_);
        }
        convert_each<T>(out, [](Stored value) { return static_cast<T>(value); });
      });
    } else if constexpr (std::is_same_v<Stored, parquet::Int96>) {
      convert_each<std::int64_t>(out, to_nanoseconds);
    } else if constexpr (std::is_same_v<Stored, parquet::ByteArray>) {
      convert_each<std::string_view>(out, [](Stored text) { return std::string_view(text); });
    } else if constexpr (std::is_same_v<Stored, parquet::FixedLenByteArray>) {
      if (type_.is_float()) {
        convert_each<float>(
            out, [](Stored half) { return arrow::util::Float16::FromBytes(half.ptr).ToFloat(); });
      } else if (type_.id == TypeId::kUuid) {
        for (const Stored& value : stored_) push_uuid(value.ptr, out);
      } else {
        convert_each<std::string_view>(out, [&](Stored text) {
          return std::string_view(reinterpret_cast<const char*>(text.ptr), column_.type_length());
        });
      }
    } else {
      broken_invariant();
    }
  }

  const parquet::ColumnDescriptor& column_;
  arrow::MemoryPool& pool_;
  DataType type_;
  std::unique_ptr<parquet::TypedDecoder<ParquetType>> decoder_;
  std::optional<std::span<const std::uint8_t>> plain_strings_;
  Buffer<Stored> stored_;
  std::unique_ptr<parquet::Int64Decoder> wide_decoder_;
  Buffer<std::int64_t> wide_;
};

}  // namespace

std::optional<DataType> type_of(const parquet::ColumnDescriptor& column) {
  if (column.logical_type()->is_null()) return TypeId::kNothing;
  const std::optional<DataType> type = plain_type_of(column);
  return type ? std::optional(type->or_null(column.max_definition_level() > 0)) : type;
}

std::unique_ptr<ValueDecoder> ValueDecoder::make(const parquet::ColumnDescriptor& column,
                                                 arrow::MemoryPool& pool) {
  const auto make = [&]<typename T>(T) -> std::unique_ptr<ValueDecoder> {
    return std::make_unique<TypedDecoder<T>>(column, pool);
  };
  switch (column.physical_type()) {
    case parquet::Type::BOOLEAN:
      return make(parquet::BooleanType());
    case parquet::Type::INT32:
      return make(parquet::Int32Type());
    case parquet::Type::INT64:
      return make(parquet::Int64Type());
    case parquet::Type::INT96:
      return make(parquet::Int96Type());
    case parquet::Type::FLOAT:
      return make(parquet::FloatType());
    case parquet::Type::DOUBLE:
      return make(parquet::DoubleType());
    case parquet::Type::BYTE_ARRAY:
      return make(parquet::ByteArrayType());
    default:
      return make(parquet::FLBAType());
  }
}

}  // namespace tallystick
