#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/numbers.h"

namespace tallystick {

/// How the numbers of a text file are written.
enum class NumberStyle : std::uint8_t {
  kPlain,         ///< 1234.5
  kDecimalPoint,  ///< 1,234.5 as well
  kDecimalComma,  ///< 1234,5 or 1.234,5
  kNoMarks,       ///< Either of the two, so that only 1234 can be read.
};

/// `text` in the plain style, spelled in `room` if it has to change. Empty if its marks do not
/// fit `style`: digits are grouped in threes, by the other mark, a space or an apostrophe.
[[nodiscard]] std::string_view to_plain_style(std::string_view text, NumberStyle style,
                                              std::string& room);

/// A sign and at most 38 digits.
[[nodiscard]] std::optional<Int128> parse_integer(std::string_view text);

/// The nearest float or double. One that is too large or too small gives infinity or 0, and sets
/// `out_of_range`.
template <typename T>
[[nodiscard]] std::optional<T> parse_float(std::string_view text, bool& out_of_range);

/// As 007 and 01.5 have, and 0 and 0.5 do not.
[[nodiscard]] bool has_leading_zero(std::string_view text);

/// Whether `text` is a whole number that would change on its way into a double.
[[nodiscard]] bool is_too_long_for_double(std::string_view text);

/// The fewest digits that read back as the same value, laid out as ClickHouse does.
void append_float(double value, std::string& out);
void append_float(float value, std::string& out);

}  // namespace tallystick
