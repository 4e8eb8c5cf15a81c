#include "column/value_parser.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "column/calendar.h"
#include "column/decimal.h"
#include "column/wide_values.h"

namespace tallystick {
namespace {

std::optional<bool> parse_bool(std::string_view text) {
  const auto is = [&](std::string_view word) { return equal_ignoring_case(text, word); };
  if (is("true") || is("1") || is("t") || is("yes") || is("y") || is("on")) return true;
  if (is("false") || is("0") || is("f") || is("no") || is("n") || is("off")) return false;
  return std::nullopt;
}

/// Seconds since 1970, which are too many digits to be mistaken for a date: 1700000000.25
std::optional<WrittenTime> parse_unix_time(std::string_view text) {
  const std::size_t point = std::min(text.find('.'), text.size());
  const std::string_view fraction = text.substr(std::min(point + 1, text.size()));
  if (point < 9 || point > 10 || fraction.size() > 9 ||
      !std::ranges::all_of(text.substr(0, point), is_digit) ||
      !std::ranges::all_of(fraction, is_digit)) {
    return std::nullopt;
  }
  WrittenTime time;
  time.second = static_cast<std::int64_t>(parse_integer(text.substr(0, point)).value_or(0));
  time.nanosecond = static_cast<std::int64_t>(parse_integer(fraction).value_or(0)) *
                    kPowersOfTen[9 - fraction.size()];
  time.utc_offset = 0;
  return time;
}

/// 20240305, which is a date only where the type says so.
std::optional<WrittenTime> parse_compact_date(std::string_view text) {
  if (text.size() != 8) return std::nullopt;
  return parse_written_time(
      fmt::format("{}-{}-{}", text.substr(0, 4), text.substr(4, 2), text.substr(6)),
      DateOrder::kUnknown);
}

}  // namespace

ValueParser::ValueParser(DataType type, const Settings& settings, Spelling spelling)
    : type_(std::move(type)), spelling_(spelling), zone_(type_, settings) {
  for (const auto& [code, name] : type_.members) codes_.emplace(name, code);
  if (!type_.is_nested()) return;
  for (const DataType& part : type_.parts) parts_.emplace_back(part, settings);
}

template <typename T>
ParseStatus ValueParser::parse(std::string_view text, T& value) {
  if constexpr (kIsString<T>) {
    ParseStatus status = ParseStatus::kExact;
    encoded_.clear();
    if (type_.is_decimal()) {
      Int128 units = 0;
      status = parse_units(text, units);
      encoded_.append(to_wide_decimal(units).data(), sizeof(units));
    } else if (type_.is_wide()) {
      const std::optional<UInt128> bits = parse_bits(text, type_.id);
      if (!bits) status = ParseStatus::kUnreadable;
      encoded_.append(to_wide(bits.value_or(0), type_).data(), sizeof(UInt128));
    } else if (type_.is_fixed_string()) {
      if (text.size() > type_.length) status = ParseStatus::kTooLarge;
      encoded_.assign(text).resize(type_.length);
    } else if (type_.is_nested()) {
      status = take_nested(text, encoded_);
      if (!trim(text).empty()) status = ParseStatus::kUnreadable;
    }
    value = type_.is_encoded() || type_.is_fixed_string() ? encoded_ : text;
    return status;
  } else if constexpr (std::is_floating_point_v<T>) {
    bool out_of_range = false;
    const auto number =
        parse_float<T>(to_plain_style(text, spelling_.numbers, room_), out_of_range);
    if (!number) return ParseStatus::kUnreadable;
    value = *number;
    return out_of_range ? ParseStatus::kAltered : ParseStatus::kExact;
  } else {
    Int128 whole = 0;
    const ParseStatus status =
        type_.is_temporal()
            ? parse_temporal(text, whole)
            : (type_.is_decimal() ? parse_units(text, whole) : parse_whole(text, whole));
    value = static_cast<T>(whole);
    return status == ParseStatus::kExact && !fits<T>(whole) ? ParseStatus::kAltered : status;
  }
}

template ParseStatus ValueParser::parse(std::string_view, std::uint8_t&);
template ParseStatus ValueParser::parse(std::string_view, std::uint16_t&);
template ParseStatus ValueParser::parse(std::string_view, std::uint32_t&);
template ParseStatus ValueParser::parse(std::string_view, std::uint64_t&);
template ParseStatus ValueParser::parse(std::string_view, std::int8_t&);
template ParseStatus ValueParser::parse(std::string_view, std::int16_t&);
template ParseStatus ValueParser::parse(std::string_view, std::int32_t&);
template ParseStatus ValueParser::parse(std::string_view, std::int64_t&);
template ParseStatus ValueParser::parse(std::string_view, float&);
template ParseStatus ValueParser::parse(std::string_view, double&);
template ParseStatus ValueParser::parse(std::string_view, std::string_view&);

ParseStatus ValueParser::parse_units(std::string_view text, Int128& value) {
  const std::optional<ParsedDecimal> parsed =
      parse_decimal(to_plain_style(text, spelling_.numbers, room_), type_.scale);
  if (!parsed) return ParseStatus::kUnreadable;
  if (!parsed->units || !fits_decimal(*parsed->units, type_)) return ParseStatus::kTooLarge;
  value = *parsed->units;
  return parsed->is_cut ? ParseStatus::kAltered : ParseStatus::kExact;
}

ParseStatus ValueParser::take_nested(std::string_view& text, Bytes& out) {
  const auto accept = [&](char mark) {
    text = trim(text);
    const bool is_next = text.starts_with(mark);
    text.remove_prefix(is_next ? 1 : 0);
    return is_next;
  };
  const std::string_view brackets = type_.is_map() ? "{}" : (type_.is_array() ? "[]" : "()");
  if (!accept(brackets[0])) return ParseStatus::kUnreadable;
  ParseStatus worst = ParseStatus::kExact;
  std::size_t count = 0;
  for (; !accept(brackets[1]); ++count) {
    if (worst == ParseStatus::kUnreadable || (count > 0 && !accept(',')) ||
        (type_.is_tuple() && count == parts_.size()))
      return ParseStatus::kUnreadable;
    if (!type_.is_tuple()) out += kOneMore;
    if (type_.is_map()) {
      worst = std::max(worst, parts_[0].take_literal(text, out));
      if (!accept(':')) return ParseStatus::kUnreadable;
    }
    worst = std::max(worst,
                     parts_[type_.is_tuple() ? count : parts_.size() - 1].take_literal(text, out));
  }
  if (!type_.is_tuple()) out += kNoMore;
  return type_.is_tuple() && count < parts_.size() ? ParseStatus::kUnreadable : worst;
}

ParseStatus ValueParser::take_literal(std::string_view& text, Bytes& out) {
  text = trim(text);
  const std::string_view bare = trim(text.substr(0, text.find_first_of(",:)]}")));
  if (equal_ignoring_case(bare, "NULL")) {
    text.remove_prefix(bare.size());
    out += kOneMore;
    return type_.nullable ? ParseStatus::kExact : ParseStatus::kUnreadable;
  }
  if (type_.is_nested()) return take_nested(text, type_.nullable ? out += kNoMore : out);
  std::string content;
  if (text.starts_with('\'') || text.starts_with('"')) {
    if (!take_quoted(text, content)) return ParseStatus::kUnreadable;
  } else {
    if (type_.is_string() && !parse_decimal(bare, 0)) return ParseStatus::kUnreadable;
    content = bare;
    text.remove_prefix(bare.size());
  }
  return dispatch(type_.physical(), [&]<typename T>() {
    T value{};
    const ParseStatus status = parse(content, value);
    encode_value(type_, {type_.physical(), 1, &value}, 0, out);
    return status;
  });
}

ParseStatus ValueParser::parse_whole(std::string_view text, Int128& value) {
  std::optional<Int128> whole;
  if (type_.id == TypeId::kBool) {
    whole = parse_bool(text);
  } else if (type_.id == TypeId::kIpv4) {
    whole = parse_bits(text, type_.id);
  } else if (type_.is_enum()) {
    const auto named = codes_.find(text);
    whole = named != codes_.end() ? named->second : parse_integer(text);
    if (whole &&
        (!fits<std::int16_t>(*whole) || type_.member(static_cast<std::int16_t>(*whole)) == nullptr))
      whole.reset();
  } else if (!type_.is_nothing()) {
    text = to_plain_style(text, spelling_.numbers, room_);
    // Data frames write a column of whole numbers that has gaps as 3.0.
    const std::size_t last = text.find_last_not_of('0');
    if (last != std::string_view::npos && text[last] == '.') text = text.substr(0, last);
    whole = parse_integer(text);
  }
  value = whole.value_or(0);
  return whole ? ParseStatus::kExact : ParseStatus::kUnreadable;
}

ParseStatus ValueParser::parse_temporal(std::string_view text, Int128& value) {
  std::optional<WrittenTime> time = parse_written_time(text, spelling_.dates);
  if (!time) time = parse_compact_date(text);
  if (!time && type_.is_time()) time = parse_unix_time(text);
  // A count of the type's own ticks, such as milliseconds.
  if (constexpr std::size_t kDigitsOfSeconds = 10;
      !time && type_.is_time() && type_.scale > 0 && text.size() == kDigitsOfSeconds + type_.scale)
    time = parse_unix_time(std::string(text).insert(kDigitsOfSeconds, "."));
  if (!time) return ParseStatus::kUnreadable;

  Int128 exact = time->day;
  bool is_cut = time->second != 0 || time->nanosecond != 0;
  if (type_.is_time()) {
    const std::int64_t local = time->day * kSecondsPerDay + time->second;
    const std::int64_t unix_time =
        time->utc_offset ? local - *time->utc_offset : zone_.to_unix(local);
    const std::int64_t tick = kPowersOfTen[9 - type_.scale];
    exact = Int128{unix_time} * kPowersOfTen[type_.scale];
    is_cut = false;
    if (time->nanosecond != 0) {
      exact += time->nanosecond / tick;
      is_cut = time->nanosecond % tick != 0;
    }
  }
  const auto [least, greatest] = temporal_range(type_);
  value = std::clamp<Int128>(exact, least, greatest);
  if (!time->is_real_day) return ParseStatus::kNoSuchDay;
  return is_cut || value != exact ? ParseStatus::kAltered : ParseStatus::kExact;
}

Error ValueParser::complaint(std::string_view text, ParseStatus status) const {
  const ErrorCode code = type_.is_date()   ? ErrorCode::kCannotParseDate
                         : type_.is_time() ? ErrorCode::kCannotParseDateTime
                                           : ErrorCode::kCannotParseNumber;
  const std::string name = type_.plain().name();
  if (type_.is_enum())
    return {ErrorCode::kUnknownEnumMember,
            fmt::format("{} is not a member of {}.", excerpt(text), printable(name))};
  if (status == ParseStatus::kNoSuchDay) {
    return {code, fmt::format("{} is not a day of the calendar.", excerpt(text))};
  }
  if (const auto time = type_.is_time() ? parse_written_time(text, spelling_.dates) : std::nullopt;
      time && time->nanosecond % kPowersOfTen[9 - type_.scale] != 0) {
    return {code, fmt::format("{} does not fit {}. Declare a wider type, such as DateTime64({}).",
                              excerpt(text), name, time->fraction_digits)};
  }
  if (type_.is_time() && (text.size() == 13 || text.size() == 16) &&
      std::ranges::all_of(text, is_digit)) {
    return {code, fmt::format("{} cannot be read as {}. It would fit DateTime64({}).",
                              excerpt(text), name, text.size() - 10)};
  }
  if (status == ParseStatus::kAltered || status == ParseStatus::kTooLarge) {
    return {code, fmt::format("{} does not fit {}. Declare a wider type.", excerpt(text), name)};
  }
  if (type_.is_temporal() && spelling_.dates == DateOrder::kUnknown &&
      (parse_written_time(text, DateOrder::kDayFirst) ||
       parse_written_time(text, DateOrder::kMonthFirst))) {
    return {code,
            fmt::format("The order of day and month in {} is ambiguous. For a file or a topic, set "
                        "input_format_date_order to 'DMY' or 'MDY'.",
                        excerpt(text))};
  }
  if ((type_.is_number() || type_.is_decimal()) && spelling_.numbers == NumberStyle::kNoMarks &&
      text.find_first_of(".,") != std::string_view::npos) {
    return {code,
            fmt::format("The mark in {} is ambiguous: it may set off thousands or decimals. Set "
                        "input_format_decimal_separator to '.' or ','.",
                        excerpt(text))};
  }
  return {code, fmt::format("{} cannot be read as {}.", excerpt(text), name)};
}

}  // namespace tallystick
