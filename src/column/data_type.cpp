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

/// In the order of TypeId.
constexpr auto kNames = std::to_array<std::string_view>(
    {"UInt8", "UInt16", "UInt32", "UInt64", "Int8", "Int16", "Int32", "Int64", "Float32", "Float64",
     "String", "Bool", "Date", "Date32", "DateTime", "DateTime64", "Nothing"});

constexpr auto kAliases =
    std::to_array<std::pair<std::string_view, TypeId>>({{"tinyint", kInt8},
                                                        {"smallint", kInt16},
                                                        {"int", kInt32},
                                                        {"integer", kInt32},
                                                        {"bigint", kInt64},
                                                        {"float", kFloat32},
                                                        {"real", kFloat32},
                                                        {"double", kFloat64},
                                                        {"varchar", kString},
                                                        {"text", kString},
                                                        {"char", kString},
                                                        {"boolean", kBool},
                                                        {"timestamp", kDateTime}});

TypeId find_type_id(std::string_view name) {
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    if (equal_ignoring_case(kNames[i], name)) return static_cast<TypeId>(i);
  }
  for (const auto& [alias, id] : kAliases) {
    if (equal_ignoring_case(alias, name)) return id;
  }
  fail(ErrorCode::kUnknownType, "The type {} is unknown or not supported.{}", excerpt(name),
       suggestion(name, kNames));
}

/// "Name(arguments)" in its two parts.
std::pair<std::string_view, std::string_view> split_call(std::string_view text) {
  text = trim(text);
  const std::size_t open = text.find('(');
  if (open == std::string_view::npos || !text.ends_with(')')) return {text, {}};
  return {trim(text.substr(0, open)), trim(text.substr(open + 1, text.size() - open - 2))};
}

bool unwrap(std::string_view wrapper, std::string_view& text) {
  const auto [name, inner] = split_call(text);
  if (!equal_ignoring_case(name, wrapper)) return false;
  text = inner;
  return true;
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

DataType DataType::parse(std::string_view text) {
  std::string_view rest = text;
  const bool is_low_cardinality = unwrap("LowCardinality", rest);
  const bool is_nullable = unwrap("Nullable", rest);
  auto [type_name, arguments] = split_call(rest);
  DataType type = DataType(find_type_id(type_name)).or_null(is_nullable);
  type.low_cardinality = is_low_cardinality;
  if (type.id == kDateTime64) {
    type.scale = 3;
    if (!arguments.empty() && is_digit(arguments[0])) {
      type.scale = static_cast<std::uint8_t>(arguments[0] - '0');
      arguments = trim(arguments.substr(1), ", ");
    }
  }
  if (type.is_time() && arguments.size() > 2 && arguments[0] == '\'' && arguments.ends_with('\'')) {
    type.time_zone = arguments.substr(1, arguments.size() - 2);
    TimeZone::check(type.time_zone);
  } else if (!arguments.empty() && !type.is_string()) {
    fail(ErrorCode::kUnknownType, "The type {} has wrong arguments.", excerpt(text));
  }
  return type;
}

std::string DataType::name() const {
  std::string text(kNames[static_cast<std::size_t>(id)]);
  if (id == kDateTime64) {
    text += time_zone.empty() ? fmt::format("({})", scale)
                              : fmt::format("({}, '{}')", scale, time_zone);
  } else if (!time_zone.empty()) {
    text += fmt::format("('{}')", time_zone);
  }
  if (nullable) text = fmt::format("Nullable({})", text);
  return low_cardinality ? fmt::format("LowCardinality({})", text) : text;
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
    case kDateTime:
      return Physical::kUInt32;
    case kDateTime64:
      return Physical::kInt64;
    default:
      return static_cast<Physical>(id);
  }
}

std::size_t DataType::width() const { return width_of(physical()); }

DataType DataType::plain() const {
  DataType type = *this;
  type.nullable = is_nothing();
  type.low_cardinality = false;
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
  }
  if (type) type->nullable = left.nullable || right.nullable;
  return type;
}

std::optional<DataType> widened_type(const DataType& left, const DataType& right) {
  if (auto type = common_type(left, right)) return type;
  if (!left.is_number() || !right.is_number()) return std::nullopt;
  return DataType(left.is_float() || right.is_float() ? kFloat64 : kInt64)
      .or_null(left.nullable || right.nullable);
}

}  // namespace tallystick
