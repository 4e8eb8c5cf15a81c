#include "formats/text/evidence.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include <array>
#include "base/text.h"
#include "column/calendar.h"
#include "formats/text/dialect.h"

namespace tallystick {
namespace {

using enum NumberStyle;

// Three bits for each NumberStyle, then one for each DateOrder, then one for Bool.
constexpr std::uint32_t kSigned = 1;
constexpr std::uint32_t kUnsigned = 2;
constexpr std::uint32_t kReal = 4;
constexpr std::uint32_t kAnyNumberType = kSigned | kUnsigned | kReal;
constexpr std::uint32_t kTruth = 1 << 12;
constexpr int shift_of(NumberStyle style) { return 3 * static_cast<int>(style); }
constexpr std::uint32_t bit_of(DateOrder order) { return 1U << (9 + static_cast<int>(order)); }
constexpr std::uint32_t kAnyDate = 7 * bit_of(DateOrder::kUnknown);

constexpr std::uint32_t types_in(std::uint32_t readings, NumberStyle style) {
  return readings >> shift_of(style) & kAnyNumberType;
}

bool is_truth_word(std::string_view text) {
  return equal_ignoring_case(text, "true") || equal_ignoring_case(text, "false");
}

std::uint32_t number_types(std::string_view plain) {
  if (const std::optional<Int128> whole = parse_integer(plain)) {
    return (fits<std::int64_t>(*whole) ? kSigned : 0) |
           (fits<std::uint64_t>(*whole) ? kUnsigned : 0) |
           (is_too_long_for_double(plain) ? 0 : kReal);
  }
  bool out_of_range = false;
  return parse_float<double>(plain, out_of_range) && !out_of_range && !is_too_long_for_double(plain)
             ? kReal
             : 0;
}

/// The lengths of the runs of digits in `text`, if `mark` alone stands between them.
std::string shape_of(std::string_view text, char mark) {
  std::string shape = "0";
  for (const char c : text.substr(0, 16)) {
    if (c != mark && !is_digit(c)) return {};
    c == mark ? shape.push_back('0') : void(++shape.back());
  }
  return shape;
}

bool has_short_year(std::string_view text) {
  text = text.substr(0, text.find(' '));
  const std::string slashed = shape_of(text, '/');
  return slashed == "112" || slashed == "122" || slashed == "212" || slashed == "222" ||
         shape_of(text, '.') == "222";
}

/// An IP address such as 192.168.100.200, which is also a number with dots between its thousands.
bool is_like_address(std::string_view text) {
  const std::string shape = shape_of(text, '.');
  return shape.size() == 4 && shape.ends_with("333") && text.size() < 16 &&
         std::ranges::all_of(
             std::array{3, 7, 11},
             [&](std::size_t back) { return text.substr(text.size() - back, 3) <= "255"; });
}

TypeGuess unclear(std::string doubt) {
  return {DataType(TypeId::kString).or_null(), {}, std::move(doubt), true};
}

TypeGuess nullable(const DataType& type, Spelling spelling = {}, std::string doubt = {}) {
  return {type.or_null(), spelling, std::move(doubt)};
}

}  // namespace

void Evidence::add(std::string_view text, std::size_t file, std::uint64_t offset) {
  if (is_text()) return;
  text = trim(text);
  if (means_missing(text)) {
    has_missing_word_ = has_missing_word_ || !text.empty();
    return;
  }
  if (const bool is_date = has_short_year(text); is_date || is_placeholder(text)) {
    (is_date ? short_date_ : placeholder_) = text.substr(0, 200);
    return;
  }
  has_only_addresses_ = has_only_addresses_ && is_like_address(text);
  has_digit_ = has_digit_ || std::ranges::any_of(text, is_digit);
  std::uint32_t readings = is_truth_word(text) ? kTruth : number_readings(text);
  if (readings == 0 && (readings_ & kAnyDate) != 0) readings = date_readings(text);
  if ((readings_ & ~readings) != 0) witness_ = {std::string(text.substr(0, 200)), file, offset};
  last_readings_ = std::exchange(readings_, readings_ & readings);
}

std::uint32_t Evidence::number_readings(std::string_view text) {
  if (has_leading_zero(text)) return 0;
  has_mark_ = has_mark_ || text.find_first_of(".,") != std::string_view::npos;
  std::uint32_t readings = 0;
  std::string room;
  for (const NumberStyle style : {kPlain, kDecimalPoint, kDecimalComma}) {
    if (types_in(readings_, style) == 0) continue;
    readings |= number_types(to_plain_style(text, style, room)) << shift_of(style);
  }
  return readings;
}

std::uint32_t Evidence::date_readings(std::string_view text) {
  std::uint32_t readings = 0;
  for (const DateOrder order :
       {DateOrder::kUnknown, DateOrder::kDayFirst, DateOrder::kMonthFirst}) {
    const std::optional<WrittenTime> time = parse_written_time(text, order);
    if (!time) continue;
    has_time_ = has_time_ || time->has_time;
    fraction_digits_ = std::max(fraction_digits_, time->fraction_digits);
    first_day_ = std::min(first_day_, time->day);
    last_day_ = std::max(last_day_, time->day);
    if (order == DateOrder::kUnknown) return kAnyDate;
    readings |= bit_of(order);
  }
  return readings;
}

void Evidence::merge(const Evidence& other) {
  if ((readings_ & ~other.readings_) != 0) witness_ = other.witness_;
  if (!is_text()) last_readings_ = std::exchange(readings_, readings_ & other.readings_);
  if (placeholder_.empty()) placeholder_ = other.placeholder_;
  if (short_date_.empty()) short_date_ = other.short_date_;
  has_only_addresses_ = has_only_addresses_ && other.has_only_addresses_;
  has_missing_word_ = has_missing_word_ || other.has_missing_word_;
  has_digit_ = has_digit_ || other.has_digit_;
  has_mark_ = has_mark_ || other.has_mark_;
  has_time_ = has_time_ || other.has_time_;
  fraction_digits_ = std::max(fraction_digits_, other.fraction_digits_);
  first_day_ = std::min(first_day_, other.first_day_);
  last_day_ = std::max(last_day_, other.last_day_);
}

void Evidence::tell(Conventions& conventions) const {
  const bool fits_point = types_in(readings_, kDecimalPoint) != 0;
  const bool fits_comma = types_in(readings_, kDecimalComma) != 0;
  if (fits_point && !fits_comma) conventions.has_decimal_points = true;
  if (fits_comma && !fits_point && !has_only_addresses_) conventions.has_decimal_commas = true;
}

TypeGuess Evidence::guess(const Conventions& conventions) const {
  if (!is_text() && !short_date_.empty()) {
    return unclear(
        fmt::format("the year in {} has two digits, so its century and its place are ambiguous.",
                    excerpt(short_date_)));
  }
  if (!is_text() && !placeholder_.empty() && has_digit_) {
    return unclear(fmt::format(
        "{} among its values is ambiguous: it may be zero or a gap. nullIf() makes it a gap.",
        excerpt(placeholder_)));
  }
  if (!is_text() && !placeholder_.empty())
    return nullable(TypeId::kString, {}, "it has no digits.");
  if (readings_ == UINT32_MAX) {
    return nullable(has_missing_word_ ? TypeId::kString : TypeId::kNothing, {},
                    "it has no values.");
  }
  if (readings_ == kTruth) return nullable(TypeId::kBool);
  if (std::optional<TypeGuess> number = guess_number(conventions)) return *number;
  return guess_date(conventions).value_or(nullable(TypeId::kString));
}

Spelling Evidence::likely_spelling(const Conventions& conventions) const {
  Evidence before = *this;
  before.placeholder_.clear();
  before.short_date_.clear();
  if (is_text()) before.readings_ = last_readings_;
  const TypeGuess earlier = before.guess(conventions);
  if (earlier.type.is_number() || earlier.type.is_temporal()) return earlier.spelling;
  // No mark is read as a decimal point while it may set off thousands.
  const bool is_ambiguous = has_digit_ && !earlier.doubt.empty();
  return {conventions.decimal_mark == ',' ? kDecimalComma : (is_ambiguous ? kNoMarks : kPlain),
          conventions.dates};
}

std::optional<TypeGuess> Evidence::guess_number(const Conventions& conventions) const {
  const NumberStyle point_style = types_in(readings_, kPlain) != 0 ? kPlain : kDecimalPoint;
  const bool fits_point = types_in(readings_, point_style) != 0 && conventions.decimal_mark != ',';
  const bool fits_comma =
      types_in(readings_, kDecimalComma) != 0 && conventions.decimal_mark != '.';
  if (!fits_point && !fits_comma) return std::nullopt;
  if (!has_digit_) return nullable(TypeId::kString, {}, "it has no digits.");

  if (has_only_addresses_ && conventions.decimal_mark != ',') {
    return nullable(TypeId::kString, {},
                    "its values look like IP addresses. If they are numbers, set "
                    "input_format_decimal_separator to ','.");
  }

  bool is_comma = !fits_point;
  if (fits_point && fits_comma && has_mark_) {
    is_comma = conventions.has_decimal_commas;
    // 1.250 as any program writes it is a fraction. Only semicolons can say otherwise.
    const bool is_usual = point_style == kPlain && !conventions.has_semicolons;
    if (is_usual ? is_comma : conventions.has_decimal_points == is_comma) {
      return unclear(
          fmt::format("the mark in {} is ambiguous: it may set off thousands or decimals. Set "
                      "input_format_decimal_separator to '.' or ','.",
                      excerpt(witness_.text)));
    }
  }
  const NumberStyle style = is_comma ? kDecimalComma : point_style;
  const std::uint32_t types = types_in(readings_, style);
  return nullable((types & kSigned) != 0
                      ? TypeId::kInt64
                      : ((types & kUnsigned) != 0 ? TypeId::kUInt64 : TypeId::kFloat64),
                  {.numbers = style});
}

std::optional<TypeGuess> Evidence::guess_date(const Conventions& conventions) const {
  const auto allows = [&](DateOrder order) { return (readings_ & bit_of(order)) != 0; };
  DateOrder order = conventions.dates;
  if (order == DateOrder::kUnknown && !allows(order)) {
    if (allows(DateOrder::kDayFirst) && allows(DateOrder::kMonthFirst)) {
      return unclear(
          fmt::format("the order of day and month in {} is ambiguous. Set input_format_date_order "
                      "to 'DMY' or 'MDY'.",
                      excerpt(witness_.text)));
    }
    order = allows(DateOrder::kDayFirst) ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  }
  if (!allows(order)) return std::nullopt;

  const auto lies_within = [&](CivilDate first, CivilDate last) {
    return first_day_ >= to_days(first) && last_day_ <= to_days(last);
  };
  DataType type = lies_within({1970, 1, 1}, {2149, 6, 6}) ? TypeId::kDate : TypeId::kDate32;
  if (fraction_digits_ > 0) {
    type = DataType::date_time64(lies_within({1678, 1, 1}, {2261, 12, 31}) ? 9 : 7, "");
  } else if (has_time_) {
    type =
        lies_within({1970, 1, 2}, {2106, 2, 5}) ? TypeId::kDateTime : DataType::date_time64(0, "");
  }
  return nullable(type, {.dates = order});
}

bool looks_like_value(std::string_view text) {
  std::string room;
  if (is_truth_word(text)) return true;
  return std::ranges::any_of(text, is_digit) &&
         (std::ranges::all_of(text, is_digit) ||
          number_types(to_plain_style(text, kDecimalPoint, room)) != 0 ||
          number_types(to_plain_style(text, kDecimalComma, room)) != 0 ||
          parse_written_time(text, DateOrder::kDayFirst) ||
          parse_written_time(text, DateOrder::kMonthFirst));
}

bool is_placeholder(std::string_view text) {
  return text == "\u2013" || text == "\u2014" ||
         (!text.empty() && text.find_first_not_of("-.*?") == std::string_view::npos);
}

bool would_lose_its_form(std::string_view text, const DataType& type) {
  if (type.id == TypeId::kBool) return !is_truth_word(text);
  if (type.is_temporal()) return std::ranges::all_of(text, is_digit);
  return has_leading_zero(text) || (type.is_float() && is_too_long_for_double(text));
}

}  // namespace tallystick
