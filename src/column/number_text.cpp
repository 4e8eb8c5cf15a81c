#include "column/number_text.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.h"

namespace tallystick {
namespace {

std::string_view without_sign(std::string_view text) {
  return text.starts_with('-') || text.starts_with('+') ? text.substr(1) : text;
}

std::size_t leading_digits(std::string_view text) {
  return std::ranges::find_if_not(text, is_digit) - text.begin();
}

/// The length of the thousands mark that `text` starts with, or 0.
std::size_t group_mark_length(std::string_view text, char mark) {
  if (text.starts_with(mark) || text.starts_with(' ') || text.starts_with('\'')) return 1;
  if (text.starts_with("\u00A0")) return 2;
  return text.starts_with("\u202F") || text.starts_with("\u2019") ? 3 : 0;
}

template <typename T>
void append_shortest(T value, std::string& out) {
  if (!std::isfinite(value)) {
    out += std::isnan(value) ? "nan" : (value < 0 ? "-inf" : "inf");
    return;
  }
  std::array<char, 32> room{};
  const char* end =
      std::to_chars(room.begin(), room.end(), value, std::chars_format::scientific).ptr;
  std::string_view text(room.data(), end);
  if (text.starts_with('-')) out += '-';
  text = without_sign(text);
  const std::size_t mark = text.find('e');
  const auto exponent = static_cast<int>(parse_integer(text.substr(mark + 1)).value_or(0));
  if (exponent < -6 || exponent > 20) {
    out.append(text, 0, mark + 1).append(std::to_string(exponent));
    return;
  }
  const std::string_view rest = mark > 1 ? text.substr(2, mark - 2) : std::string_view();
  if (exponent < 0) {
    out.append("0.").append(-exponent - 1, '0').append(1, text[0]).append(rest);
    return;
  }
  const auto whole = static_cast<std::size_t>(exponent);
  out.append(1, text[0]).append(rest.substr(0, whole));
  if (rest.size() > whole) {
    out.append(".").append(rest.substr(whole));
  } else {
    out.append(whole - rest.size(), '0');
  }
}

}  // namespace

std::string_view to_plain_style(std::string_view text, NumberStyle style, std::string& room) {
  if (style == NumberStyle::kPlain) return text;
  if (style == NumberStyle::kNoMarks)
    return text.find_first_of(".,") == std::string_view::npos ? text : "";
  const char decimal = style == NumberStyle::kDecimalComma ? ',' : '.';
  const char group = style == NumberStyle::kDecimalComma ? '.' : ',';
  std::string_view rest = without_sign(text);
  const std::size_t first_group = leading_digits(rest);
  const bool may_group = first_group >= 1 && first_group <= 3 && rest[0] != '0';
  rest.remove_prefix(first_group);
  room.assign(text, 0, text.size() - rest.size());
  while (const std::size_t mark = group_mark_length(rest, group)) {
    rest.remove_prefix(mark);
    if (!may_group || leading_digits(rest) != 3) return {};
    room.append(rest, 0, 3);
    rest.remove_prefix(3);
  }
  if (rest.find(group) != std::string_view::npos) return {};
  for (const char c : rest) room += c == decimal ? '.' : c;
  return room;
}

std::optional<Int128> parse_integer(std::string_view text) {
  const std::string_view digits = without_sign(text);
  if (digits.empty() || digits.size() > 38) return std::nullopt;
  Int128 value = 0;
  for (const char c : digits) {
    if (!is_digit(c)) return std::nullopt;
    value = value * 10 + (c - '0');
  }
  return text[0] == '-' ? -value : value;
}

template <typename T>
std::optional<T> parse_float(std::string_view text, bool& out_of_range) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value = 0;
  const auto [end, error] = fast_float::from_chars(text.begin(), text.end(), value);
  out_of_range = error == std::errc::result_out_of_range;
  if (end != text.end() || (error != std::errc() && !out_of_range)) return std::nullopt;
  return value;
}

template std::optional<float> parse_float(std::string_view, bool&);
template std::optional<double> parse_float(std::string_view, bool&);

bool has_leading_zero(std::string_view text) {
  text = without_sign(text);
  return text.size() > 1 && text[0] == '0' && is_digit(text[1]);
}

bool is_too_long_for_double(std::string_view text) {
  const std::string_view digits = without_sign(text);
  if (digits.size() < 16 || leading_digits(digits) != digits.size()) return false;
  const std::optional<Int128> whole = parse_integer(digits);
  return !whole || static_cast<Int128>(static_cast<double>(*whole)) != *whole;
}

void append_float(double value, std::string& out) { append_shortest(value, out); }
void append_float(float value, std::string& out) { append_shortest(value, out); }

}  // namespace tallystick
