#include "column/decimal.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "column/number_text.h"

namespace tallystick {
namespace {

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;

}  // namespace

WideDecimal to_wide_decimal(Int128 units) {
  const auto high = static_cast<std::uint64_t>(units >> 64);
  return std::bit_cast<WideDecimal>(std::array{
      __builtin_bswap64(high ^ kSignBit), __builtin_bswap64(static_cast<std::uint64_t>(units))});
}

Int128 from_wide_decimal(std::string_view bytes) {
  if (bytes.size() != sizeof(Int128)) return 0;
  const auto [high, low] = load_unaligned<std::array<std::uint64_t, 2>>(bytes.data());
  return static_cast<Int128>(UInt128{__builtin_bswap64(high) ^ kSignBit} << 64 |
                             __builtin_bswap64(low));
}

Int128 units_at(const Vector& flat, std::size_t row) {
  if (flat.physical == Physical::kString)
    return from_wide_decimal(flat.as<std::string_view>()[row]);
  return dispatch_integer(flat.physical, [&]<typename T>() -> Int128 { return flat.as<T>()[row]; });
}

void push_units(Int128 units, Column& out) {
  if (out.physical() == Physical::kString) {
    out.push(std::string_view(to_wide_decimal(units).data(), sizeof(Int128)));
  } else {
    out.push(static_cast<std::int64_t>(units));
  }
}

std::optional<Int128> rescale(Int128 units, int from, int to) {
  if (to == from || units == 0) return units;
  if (to < from) return from - to > kMostDecimalDigits ? 0 : units / kWidePowersOfTen[from - to];
  if (to - from > kMostDecimalDigits ||
      __builtin_mul_overflow(units, kWidePowersOfTen[to - from], &units))
    return std::nullopt;
  return units;
}

double decimal_to_double(Int128 units, int scale) {
  // Both are exact as doubles here, so the quotient is rounded once.
  if (units < Int128{1} << 53 && units > -(Int128{1} << 53) && scale <= 18) {
    return static_cast<double>(static_cast<std::int64_t>(units)) /
           static_cast<double>(kPowersOfTen[scale]);
  }
  bool out_of_range = false;
  return parse_float<double>(fmt::format("{}e-{}", units, scale), out_of_range).value_or(0);
}

std::optional<ParsedDecimal> parse_decimal(std::string_view text, int scale) {
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative || text.starts_with('+') ? 1 : 0);
  const std::size_t mark = text.find_first_of("eE");
  const std::optional<Int128> exponent =
      mark == std::string_view::npos ? 0 : parse_integer(text.substr(mark + 1));
  text = text.substr(0, mark);
  const std::size_t point = std::min(text.find('.'), text.size());
  if (!exponent || text.empty() || text == ".") return std::nullopt;
  // The power of ten, in units, of the next digit.
  Int128 place = *exponent + scale + point - 1;
  Int128 units = 0;
  bool is_cut = false;
  bool is_too_large = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (i == point) continue;
    if (!is_digit(text[i])) return std::nullopt;
    if (text[i] != '0') {
      is_cut = is_cut || place < 0;
      is_too_large = is_too_large || place >= kMostDecimalDigits;
      if (place >= 0 && !is_too_large)
        units += (text[i] - '0') * kWidePowersOfTen[static_cast<std::size_t>(place)];
    }
    --place;
  }
  if (is_too_large) return ParsedDecimal{};
  return ParsedDecimal{is_negative ? -units : units, is_cut};
}

void append_decimal(Int128 units, int scale, std::string& out) {
  const UInt128 size = units < 0 ? 0 - static_cast<UInt128>(units) : units;
  const std::string digits = fmt::format("{:0{}}", size, scale + 1);
  const std::size_t point = digits.size() - scale;
  out.append(units < 0 ? "-" : "").append(digits, 0, point);
  if (const std::size_t end = digits.find_last_not_of('0') + 1; end > point)
    out.append(".").append(digits, point, end - point);
}

}  // namespace tallystick
