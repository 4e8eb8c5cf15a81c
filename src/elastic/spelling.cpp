#include "elastic/spelling.h"

#include <cmath>
#include "base/numbers.h"
#include "base/text.h"
#include "column/number_text.h"
#include "column/wide_values.h"
#include "elastic/date_math.h"

namespace tallystick::elastic {
namespace {

using enum Kind;

std::string bytes_of(UInt128 bits) {
  const auto wide = to_wide(bits, TypeId::kIpv6);
  return {reinterpret_cast<const char*>(&wide), sizeof(UInt128)};
}

std::string address_text(const std::string& bytes) {
  const UInt128 bits = from_wide(bytes, TypeId::kIpv6);
  const bool is_old = bits >> 32 == kMappedIpv4 >> 32;
  std::string text;
  append_bits(is_old ? bits ^ kMappedIpv4 : bits, is_old ? TypeId::kIpv4 : TypeId::kIpv6, text);
  return text;
}

}  // namespace

Value value_at(const Vector& flat, std::size_t row) {
  Value value = flat.value(row);
  if (const auto* natural = std::get_if<std::uint64_t>(&value);
      natural != nullptr && *natural <= INT64_MAX)
    return static_cast<std::int64_t>(*natural);
  if (auto* number = std::get_if<double>(&value)) *number += 0.0;
  return value;
}

std::strong_ordering compare(const Value& left, const Value& right) {
  if (is_null(left) || is_null(right)) return !is_null(left) <=> !is_null(right);
  if (const auto* text = std::get_if<std::string>(&left))
    return *text <=> std::get<std::string>(right);
  if (std::holds_alternative<double>(left) || std::holds_alternative<double>(right))
    return to_order_key(to_double(left)) <=> to_order_key(to_double(right));
  const auto whole = [](const Value& value) {
    const auto* natural = std::get_if<std::uint64_t>(&value);
    return natural != nullptr ? Int128{*natural} : Int128{std::get<std::int64_t>(value)};
  };
  return whole(left) <=> whole(right);
}

double to_double(const Value& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return static_cast<double>(*whole);
  if (const auto* natural = std::get_if<std::uint64_t>(&value))
    return static_cast<double>(*natural);
  return std::holds_alternative<double>(value) ? std::get<double>(value) : NAN;
}

void Spelling::read_options(Options& options, bool takes_zone) {
  has_own_format_ = options.has("format");
  if (has_own_format_ && kind != kDate)
    illegal("{}: [format] is supported only for dates.", marked(options.what()));
  if (has_own_format_) format_.emplace(options.text("format"));
  if (!takes_zone) return;
  zone_name_ = zone_named(options.text("time_zone"));
  if (zone_name_ != "UTC") zone_.emplace(zone_name_);
}

const DateFormat& Spelling::format() const {
  static const DateFormat kUsual;
  return format_ ? *format_ : kUsual;
}

Value Spelling::read(const Json& json, std::int64_t now, bool rounds_up) const {
  if (kind <= kText) return text_of(json);
  if (kind == kDate) return date_of(json, format(), zone_name_, now, rounds_up);
  if (kind == kBoolean) return std::int64_t{flag_of(json)};
  if (kind == kAddress) {
    if (std::optional bytes = parse_address(text_of(json))) return *bytes;
    illegal("{} is not an IP string literal.", marked(text_of(json)));
  }
  if (const std::optional whole = kind == kWhole ? parse_integer(text_of(json)) : std::nullopt) {
    if (fits<std::int64_t>(*whole)) return static_cast<std::int64_t>(*whole);
    if (fits<std::uint64_t>(*whole)) return static_cast<std::uint64_t>(*whole);
  }
  const double number = number_of(json) + 0.0;
  if (kind == kWhole && number == std::floor(number) && std::abs(number) < 1e18)
    return static_cast<std::int64_t>(number);
  return kind == kFloat && std::abs(number) <= std::numeric_limits<float>::max()
             ? static_cast<float>(number)
             : number;
}

std::string Spelling::text(const Value& value) const {
  if (const auto* bytes = std::get_if<std::string>(&value))
    return kind == kAddress ? address_text(*bytes) : *bytes;
  if (kind == kBoolean) return to_double(value) != 0 ? "true" : "false";
  if (kind == kDate)
    return format().print(static_cast<std::int64_t>(std::clamp(to_double(value), -9e18, 9e18)),
                          zone_ ? &*zone_ : nullptr);
  return std::holds_alternative<double>(value) ? java_text(std::get<double>(value))
                                               : sql::literal_text(value);
}

void Spelling::write(const Value& value, std::string& out) const {
  if (const auto* bytes = std::get_if<std::string>(&value))
    return kind == kAddress ? write_text(address_text(*bytes), out) : write_text(*bytes, out);
  if (is_null(value) || std::holds_alternative<double>(value))
    return write_double(to_double(value), out);
  out += sql::literal_text(value);
}

void Spelling::write_readable(const Value& value, std::string& out) const {
  if (!has_text() || is_null(value)) return write(value, out);
  out += kind == kDate ? as_json(text(value)) : text(value);
}

Term Spelling::term(const Value& value) const {
  return kind == kAddress && !is_null(value) ? call("toIPv6", {literal(text(value))})
                                             : literal(value);
}

std::optional<std::string> parse_address(std::string_view text) {
  const bool is_old = text.find(':') == std::string_view::npos;
  const std::optional bits = parse_bits(text, is_old ? TypeId::kIpv4 : TypeId::kIpv6);
  return bits ? std::optional(bytes_of(*bits | (is_old ? kMappedIpv4 : 0))) : std::nullopt;
}

std::pair<std::string, std::string> parse_block(const std::string& text) {
  const std::size_t slash = text.find('/');
  const std::optional start = parse_address(text.substr(0, slash));
  const int width = text.find(':') == std::string::npos ? 32 : 128;
  const std::optional length = parse_integer(text.substr(slash + 1));
  if (!start || !length || *length < 0 || *length > width)
    illegal("{} is not a block of addresses.", marked(text));
  const UInt128 rest = width - *length == 128 ? ~UInt128{0} : (UInt128{1} << (width - *length)) - 1;
  const UInt128 bits = from_wide(*start, TypeId::kIpv6);
  return {bytes_of(bits & ~rest), bytes_of(bits | rest)};
}

}  // namespace tallystick::elastic
