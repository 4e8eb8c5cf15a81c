#pragma once

// A Decimal is a whole number of units of its last digit: an Int64 up to 18 digits, and past that
// a string of 16 bytes.

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/numbers.h"
#include "column/column.h"

namespace tallystick {

inline constexpr auto kWidePowersOfTen = [] {
  std::array<Int128, kMostDecimalDigits + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

using WideDecimal = std::array<char, sizeof(Int128)>;

[[nodiscard]] WideDecimal to_wide_decimal(Int128 units);
/// 0 if `bytes` are none.
[[nodiscard]] Int128 from_wide_decimal(std::string_view bytes);

/// A row of a flat vector of decimals or integers.
[[nodiscard]] Int128 units_at(const Vector& flat, std::size_t row);
/// Adds a row to a column of decimals.
void push_units(Int128 units, Column& out);

[[nodiscard]] inline bool fits_decimal(Int128 units, const DataType& type) {
  return units < kWidePowersOfTen[type.precision] && units > -kWidePowersOfTen[type.precision];
}

/// The same number with another scale, cut toward zero. Nothing if it is past 128 bits.
[[nodiscard]] std::optional<Int128> rescale(Int128 units, int from, int to);
[[nodiscard]] double decimal_to_double(Int128 units, int scale);

struct ParsedDecimal {
  std::optional<Int128> units;  ///< Nothing if it is past 128 bits.
  bool is_cut = false;
};
/// Reads -12.5 or 1.25e1.
[[nodiscard]] std::optional<ParsedDecimal> parse_decimal(std::string_view text, int scale);
/// Without zeros at the end of the fraction.
void append_decimal(Int128 units, int scale, std::string& out);

}  // namespace tallystick
