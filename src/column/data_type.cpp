#include "column/data_type.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "base/text.h"
#include "column/time_zone.h"

namespace tallystick {
namespace {

using enum TypeId;

constexpr std::size_t kMostTypeParts = 10'000;

std::size_t depth_of(const DataType& type) {
  std::size_t below = 0;
  for (const DataType& part : type.parts) below = std::max(below, depth_of(part) + 1);
  return below;
}

std::size_t size_of(const DataType& type) {
  std::size_t size = 1;
  for (const DataType& part : type.parts) size += size_of(part);
  return size;
}

/// As in ClickHouse it has 9, 18 or 38 digits. With 38, a cast to it may find a value too large.
std::optional<DataType> common_decimal(const DataType& left, const DataType& right) {
  int whole_digits = 0;
  for (const DataType* type : {&left, &right}) {
    if (!type->is_decimal() && !type->is_integer()) return std::nullopt;
    const int bits = static_cast<int>(type->width()) * 8 - (type->is_signed() ? 1 : 0);
    whole_digits = std::max(
        whole_digits, type->is_decimal() ? type->precision - type->scale : bits * 302 / 1000 + 1);
  }
  const int scale = std::max(left.scale, right.scale);
  return DataType::decimal(stored_digits(whole_digits + scale), scale);
}

std::optional<DataType> common_nested(const DataType& left, const DataType& right) {
  if (left.id != right.id || left.parts.size() != right.parts.size()) return std::nullopt;
  DataType type = left.plain();
  if (left.field_names != right.field_names) type.field_names.clear();
  for (std::size_t i = 0; i < type.parts.size(); ++i) {
    const std::optional<DataType> part = common_type(left.parts[i], right.parts[i]);
    if (!part) return std::nullopt;
    type.parts[i] = *part;
  }
  return type;
}

std::optional<DataType> common_number(const DataType& left, const DataType& right) {
  std::size_t unsigned_bytes = 0;
  std::size_t signed_bytes = 0;
  std::size_t float_bytes = 0;
  for (const DataType* type : {&left, &right}) {
    std::size_t& most =
        type->is_float() ? float_bytes : (type->is_signed() ? signed_bytes : unsigned_bytes);
    most = std::max(most, type->width());
  }
  if (float_bytes > 0) {
    const std::size_t bytes = std::max({float_bytes, 2 * signed_bytes, 2 * unsigned_bytes});
    if (bytes > 8) return std::nullopt;
    return DataType(bytes == 8 ? kFloat64 : kFloat32);
  }
  if (signed_bytes == 0) return DataType::integer(false, unsigned_bytes);
  const std::size_t bytes = std::max(signed_bytes, 2 * unsigned_bytes);
  if (bytes > 8) return std::nullopt;
  return DataType::integer(true, bytes);
}

std::optional<DataType> common_wide_integer(const DataType& left, const DataType& right) {
  const auto is_whole = [](const DataType& type) {
    return type.is_integer() || type.is_wide_integer();
  };
  if (!is_whole(left) || !is_whole(right)) return std::nullopt;
  if (left.id != kUInt128 && right.id != kUInt128) return kInt128;
  return left.is_signed() || right.is_signed() ? std::nullopt : std::optional<DataType>(kUInt128);
}

DataType common_temporal(const DataType& left, const DataType& right) {
  if (left.is_date() && right.is_date()) return kDate32;
  const std::string& zone = left.is_time() ? left.time_zone : right.time_zone;
  const auto is_wide = [](const DataType& type) {
    return type.id == kDateTime64 || type.id == kDate32;
  };
  if (!is_wide(left) && !is_wide(right)) return DataType::date_time(zone);
  return DataType::date_time64(std::max(left.scale, right.scale), zone);
}

}  // namespace

DataType DataType::integer(bool is_signed, std::size_t bytes) {
  return static_cast<TypeId>((is_signed ? 4 : 0) +
                             std::countr_zero(std::min<std::size_t>(bytes, 8)));
}

DataType DataType::date_time(std::string zone) {
  DataType type = kDateTime;
  type.time_zone = std::move(zone);
  return type;
}

DataType DataType::date_time64(int digits, std::string zone) {
  DataType type = kDateTime64;
  type.scale = static_cast<std::uint8_t>(digits);
  type.time_zone = std::move(zone);
  return type;
}

DataType DataType::decimal(int digits, int fraction_digits) {
  if (digits < 1 || digits > kMostDecimalDigits || fraction_digits < 0 ||
      fraction_digits > digits) {
    fail(ErrorCode::kDecimalOverflow,
         "There is no Decimal({}, {}). A Decimal has from 1 to {} digits, of which at most all "
         "follow the point.",
         digits, fraction_digits, kMostDecimalDigits);
  }
  DataType type = kDecimal;
  type.precision = static_cast<std::uint8_t>(digits);
  type.scale = static_cast<std::uint8_t>(fraction_digits);
  return type;
}

DataType DataType::fixed_string(std::int64_t bytes) {
  if (bytes < 1 || bytes > kLongestFixedString)
    fail(ErrorCode::kBadArguments, "A FixedString has from 1 to {} bytes.", kLongestFixedString);
  DataType type = kFixedString;
  type.length = static_cast<std::uint32_t>(bytes);
  return type;
}

const EnumMember* DataType::member(std::int64_t code) const {
  const auto found = std::ranges::lower_bound(members, code, {}, &EnumMember::code);
  return found != members.end() && found->code == code ? &*found : nullptr;
}

DataType DataType::nested(TypeId kind, std::vector<DataType> of) {
  DataType type = kind;
  type.parts = std::move(of);
  if (depth_of(type) > kDeepestType)
    fail(ErrorCode::kQueryTooDeep, "A type may be nested at most {} deep.", kDeepestType);
  if (size_of(type) > kMostTypeParts)
    fail(ErrorCode::kQueryTooBig, "A type may have at most {} parts.", kMostTypeParts);
  if (kind == kMap && type.parts[0].nullable)
    fail(ErrorCode::kIllegalArgumentType, "The keys of a Map cannot be {}.", type.parts[0].name());
  return type;
}

DataType DataType::tuple(std::vector<DataType> fields, std::vector<std::string> names) {
  DataType type = nested(kTuple, std::move(fields));
  type.field_names = std::move(names);
  return type;
}

Physical DataType::physical() const {
  switch (id) {
    case kBool:
    case kNothing:
      return Physical::kUInt8;
    case kDate:
      return Physical::kUInt16;
    case kDate32:
      return Physical::kInt32;
    case kEnum8:
      return Physical::kInt8;
    case kEnum16:
      return Physical::kInt16;
    case kIpv4:
    case kDateTime:
      return Physical::kUInt32;
    case kDateTime64:
    case kInterval:
      return Physical::kInt64;
    case kDecimal:
      return is_encoded() ? Physical::kString : Physical::kInt64;
    case kInt128:
    case kUInt128:
    case kUuid:
    case kIpv6:
    case kFixedString:
    case kArray:
    case kTuple:
    case kMap:
    case kAggregateFunction:
      return Physical::kString;
    default:
      return static_cast<Physical>(id);
  }
}

std::size_t DataType::width() const { return width_of(physical()); }

DataType DataType::plain() const {
  DataType type = *this;
  type.nullable = is_nothing();
  type.low_cardinality = false;
  if (!is_state()) type.function.clear();
  return type;
}

DataType DataType::or_null(bool wanted) const {
  DataType type = *this;
  type.nullable = nullable || wanted;
  return type;
}

std::optional<DataType> common_type(const DataType& left, const DataType& right) {
  std::optional<DataType> type;
  if (left == right) return left;
  if (left.is_nothing() || right.is_nothing() || left.plain() == right.plain()) {
    type = (left.is_nothing() ? right : left).plain();
  } else if (left.is_number() && right.is_number()) {
    type = common_number(left, right);
  } else if (left.is_temporal() && right.is_temporal()) {
    type = common_temporal(left, right);
  } else if (left.is_decimal() || right.is_decimal()) {
    type = common_decimal(left, right);
  } else if (left.is_wide_integer() || right.is_wide_integer()) {
    type = common_wide_integer(left, right);
  } else if ((left.is_string() || left.is_enum()) && (right.is_string() || right.is_enum())) {
    type = kString;
  } else if (left.is_address() && right.is_address()) {
    type = kIpv6;
  } else if (left.is_nested()) {
    type = common_nested(left, right);
  }
  if (type) type->nullable = left.nullable || right.nullable;
  return type;
}

std::optional<DataType> widened_type(const DataType& left, const DataType& right) {
  if (auto type = common_type(left, right)) return type;
  const auto is_number = [](const DataType& type) {
    return type.is_number() || type.is_wide_integer();
  };
  if (!is_number(left) || !is_number(right)) return std::nullopt;
  const TypeId whole = left.is_wide() || right.is_wide() ? kInt128 : kInt64;
  return DataType(left.is_float() || right.is_float() ? kFloat64 : whole)
      .or_null(left.nullable || right.nullable);
}

}  // namespace tallystick
