// Types to their names and back.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/text.h"
#include "column/data_type.h"
#include "column/number_text.h"
#include "column/time_zone.h"

namespace tallystick {
namespace {

using enum TypeId;
using Arguments = std::vector<std::string_view>;

/// In the order of TypeId.
constexpr auto kNames = std::to_array<std::string_view>({"UInt8",      "UInt16",
                                                         "UInt32",     "UInt64",
                                                         "Int8",       "Int16",
                                                         "Int32",      "Int64",
                                                         "Float32",    "Float64",
                                                         "String",     "Bool",
                                                         "Date",       "Date32",
                                                         "DateTime",   "DateTime64",
                                                         "Nothing",    "Decimal",
                                                         "Array",      "Tuple",
                                                         "Map",        "AggregateFunction",
                                                         "Interval",   "Int128",
                                                         "UInt128",    "UUID",
                                                         "IPv4",       "IPv6",
                                                         "Enum8",      "Enum16",
                                                         "FixedString"});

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
                                                        {"timestamp", kDateTime},
                                                        {"numeric", kDecimal},
                                                        {"enum", kEnum8},
                                                        {"inet4", kIpv4},
                                                        {"inet6", kIpv6},
                                                        {"blob", kString}});

TypeId find_type_id(std::string_view name) {
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    if (equal_ignoring_case(kNames[i], name) && static_cast<TypeId>(i) != kInterval)
      return static_cast<TypeId>(i);
  }
  for (const auto& [alias, id] : kAliases) {
    if (equal_ignoring_case(alias, name)) return id;
  }
  fail(ErrorCode::kUnknownType, "The type {} is unknown or not supported.{}", excerpt(name),
       suggestion(name, kNames));
}

/// "Name(a, b(c, d))" as its name and arguments.
std::pair<std::string_view, Arguments> split_call(std::string_view text) {
  const std::size_t open = text.find('(');
  if (open == std::string_view::npos || !text.ends_with(')')) return {text, {}};
  Arguments arguments;
  std::size_t depth = 0;
  char quote = 0;
  for (std::size_t at = open + 1, start = at; at < text.size(); ++at) {
    const char c = text[at];
    if (quote != 0) {
      if (c == '\\') ++at;
      if (c == quote) quote = 0;
    } else if (c == '\'' || c == '`' || c == '"') {
      quote = c;
    } else if (depth == 0 && (c == ',' || at + 1 == text.size())) {
      arguments.push_back(trim(text.substr(start, at - start)));
      start = at + 1;
    } else {
      depth += c == '(' ? 1 : (c == ')' ? -1 : 0);
    }
  }
  if (arguments.size() == 1 && arguments[0].empty()) arguments.clear();
  return {trim(text.substr(0, open)), arguments};
}

/// Takes the name off "name Type". Empty if there is none.
std::string take_field_name(std::string_view& field) {
  if (std::string name; field.starts_with('`') || field.starts_with('"'))
    return take_quoted(field, name) ? name : "";
  const std::size_t end = field.find_first_of(" \t\r\n(");
  if (end == std::string_view::npos || trim(field.substr(end)).starts_with('(')) return {};
  return std::string(std::exchange(field, field.substr(end + 1)).substr(0, end));
}

class TypeParser {
 public:
  TypeParser(std::string_view text, std::size_t depth) : text_(trim(text)), depth_(depth) {
    if (depth > 3 * kDeepestType)
      fail(ErrorCode::kQueryTooDeep, "A type may be nested at most {} deep.", kDeepestType);
    std::tie(name_, arguments_) = split_call(text_);
  }

  DataType parse() {
    const auto is = [&](std::string_view name, std::size_t count) {
      if (!equal_ignoring_case(name_, name)) return false;
      require(arguments_.size() == count);
      return true;
    };
    if (is("Nullable", 1)) return part(0).or_null();
    if (is("Decimal32", 1)) return DataType::decimal(9, number(0));
    if (is("Decimal64", 1)) return DataType::decimal(18, number(0));
    if (is("Decimal128", 1)) return DataType::decimal(38, number(0));
    if (is("Array", 1)) return DataType::array(part(0));
    if (is("Map", 2)) return DataType::nested(kMap, {part(0), part(1)});
    if (is("LowCardinality", 1)) {
      DataType type = part(0);
      type.low_cardinality = true;
      return type;
    }
    if (is("SimpleAggregateFunction", 2)) {
      DataType type = part(1);
      require(!type.is_state());
      type.function = arguments_[0];
      return type;
    }
    for (std::size_t unit = 0; unit < kIntervalUnits.size(); ++unit) {
      if (!is(fmt::format("Interval{}", kIntervalUnits[unit]), 0)) continue;
      DataType type = kInterval;
      type.scale = static_cast<std::uint8_t>(unit);
      return type;
    }
    return with_arguments(find_type_id(name_));
  }

 private:
  DataType with_arguments(TypeId id) {
    const std::size_t count = arguments_.size();
    if (id == kTuple) return tuple();
    if (id == kAggregateFunction) return state();
    if (id == kEnum8 || id == kEnum16) return enumeration(id);
    if (id == kFixedString) {
      require(count == 1);
      return DataType::fixed_string(static_cast<std::int64_t>(
          std::clamp<Int128>(parse_integer(arguments_[0]).value_or(0), 0, INT64_MAX)));
    }
    if (id == kDecimal) {
      require(count <= 2);
      return DataType::decimal(count > 0 ? number(0) : 10, count > 1 ? number(1) : 0);
    }
    DataType type = id;
    std::size_t used = type.is_string() ? count : 0;
    if (id == kDateTime64) {
      const int digits = count > 0 && !arguments_[0].starts_with('\'') ? number(used++) : 3;
      require(digits <= 9);
      type.scale = static_cast<std::uint8_t>(digits);
    }
    if (type.is_time() && used < count) {
      const std::string_view zone = arguments_[used++];
      require(zone.size() > 2 && zone.starts_with('\'') && zone.ends_with('\''));
      type.time_zone = zone.substr(1, zone.size() - 2);
      TimeZone::check(type.time_zone);
    }
    require(used == count);
    return type;
  }

  DataType tuple() {
    std::vector<DataType> fields;
    std::vector<std::string> names;
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      if (std::string name = take_field_name(arguments_[i]); !name.empty())
        names.push_back(std::move(name));
      fields.push_back(part(i));
    }
    require(names.empty() || names.size() == fields.size());
    return DataType::tuple(std::move(fields), std::move(names));
  }

  /// A member without a code follows the one before it.
  DataType enumeration(TypeId id) {
    DataType type = id;
    std::set<std::string> names;
    Int128 code = 0;
    for (std::string_view rest : arguments_) {
      std::string name;
      require(rest.starts_with('\'') && take_quoted(rest, name) && names.insert(name).second);
      rest = trim(rest);
      require(rest.empty() || rest.starts_with('='));
      code = rest.empty() ? code + 1 : parse_integer(trim(rest.substr(1))).value_or(INT32_MAX);
      if (!fits<std::int8_t>(code) && equal_ignoring_case(name_, "Enum")) type.id = kEnum16;
      require(type.id == kEnum8 ? fits<std::int8_t>(code) : fits<std::int16_t>(code));
      type.members.push_back({static_cast<std::int16_t>(code), std::move(name)});
    }
    std::ranges::sort(type.members, {}, &EnumMember::code);
    require(!names.empty() &&
            std::ranges::adjacent_find(type.members, {}, &EnumMember::code) == type.members.end());
    return type;
  }

  DataType state() {
    require(!arguments_.empty());
    std::vector<DataType> types;
    for (std::size_t i = 1; i < arguments_.size(); ++i) types.push_back(part(i));
    DataType type = DataType::nested(kAggregateFunction, std::move(types));
    type.function = arguments_[0];
    return type;
  }

  [[nodiscard]] DataType part(std::size_t i) const {
    return TypeParser(arguments_[i], depth_ + 1).parse();
  }

  [[nodiscard]] int number(std::size_t i) const {
    const Int128 value = parse_integer(arguments_[i]).value_or(-1);
    require(value >= 0 && value < 1000);
    return static_cast<int>(value);
  }

  void require(bool holds) const {
    if (!holds) fail(ErrorCode::kUnknownType, "The type {} has wrong arguments.", excerpt(text_));
  }

  std::string_view text_;
  std::size_t depth_;
  std::string_view name_;
  Arguments arguments_;
};

}  // namespace

std::vector<std::pair<std::string_view, std::string_view>> type_family_names() {
  std::vector<std::pair<std::string_view, std::string_view>> names;
  for (const std::string_view name : kNames) {
    if (name != "Interval") names.emplace_back(name, "");
  }
  for (const std::string_view name : {"Nullable", "LowCardinality", "SimpleAggregateFunction",
                                      "Decimal32", "Decimal64", "Decimal128"})
    names.emplace_back(name, "");
  for (const auto& [alias, id] : kAliases)
    names.emplace_back(alias, kNames[static_cast<std::size_t>(id)]);
  return names;
}

DataType DataType::parse(std::string_view text) { return TypeParser(text, 0).parse(); }

std::string DataType::name() const {
  std::vector<std::string> arguments;
  if (is_state()) arguments.push_back(function);
  if (is_fixed_string()) arguments.push_back(std::to_string(length));
  for (const auto& [code, label] : members)
    arguments.push_back(fmt::format("{} = {}", in_quotes(label, '\''), code));
  if (is_decimal()) arguments.push_back(std::to_string(precision));
  if (is_decimal() || id == kDateTime64) arguments.push_back(std::to_string(scale));
  if (!time_zone.empty()) arguments.push_back(fmt::format("'{}'", time_zone));
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::string label = field_names.empty() ? "" : as_name(field_names[i]) + ' ';
    arguments.push_back(label + parts[i].name());
  }
  std::string text = is_interval() ? "Interval" + std::string(kIntervalUnits[scale])
                                   : std::string(kNames[static_cast<std::size_t>(id)]);
  if (!arguments.empty() || is_tuple()) text += fmt::format("({})", fmt::join(arguments, ", "));
  if (nullable) text = fmt::format("Nullable({})", text);
  if (low_cardinality) text = fmt::format("LowCardinality({})", text);
  return function.empty() || is_state()
             ? text
             : fmt::format("SimpleAggregateFunction({}, {})", function, text);
}

}  // namespace tallystick
