#include <fmt/format.h>

#include "base/text.h"
#include "functions/clock.h"
#include "functions/library.h"
#include "functions/row_function.h"

namespace tallystick {
namespace {

using enum TypeId;
using Text = std::string_view;

/// With the parts that stand for several written out.
std::string expanded(Text format) {
  constexpr auto kGroups = std::to_array<std::pair<char, Text>>({{'D', "%m/%d/%y"},
                                                                 {'F', "%Y-%m-%d"},
                                                                 {'r', "%h:%i %p"},
                                                                 {'R', "%H:%i"},
                                                                 {'T', "%H:%i:%s"},
                                                                 {'n', "\n"},
                                                                 {'t', "\t"}});
  std::string whole;
  for (std::size_t i = 0; i < format.size(); ++i) {
    if (format[i] != '%') {
      whole += format[i];
      continue;
    }
    const char letter = ++i < format.size() ? format[i] : ' ';
    const auto* group = std::ranges::find(kGroups, letter, &std::pair<char, Text>::first);
    if (group == kGroups.end() && Text("abcdefhHiIjklmMpsSWyYz%").find(letter) == Text::npos)
      fail(ErrorCode::kBadArguments, "%{} is unknown or not supported in a format to read by.",
           printable({&letter, 1}));
    whole += group != kGroups.end() ? group->second : format.substr(i - 1, 2);
  }
  return whole;
}

class TimeReader {
 public:
  explicit TimeReader(Text text) : rest_(text) {}

  /// Nothing unless the text has this format, and is a moment of the calendar.
  std::optional<Seconds> read(Text format, TimeZone& zone) {
    for (std::size_t i = 0; i < format.size(); ++i) {
      if (format[i] == '%' ? !take_part(format[++i]) : !take(format.substr(i, 1)))
        return std::nullopt;
    }
    const std::int64_t day =
        day_of_year_ > 0 ? to_days({date_.year, 1, day_of_year_}) : to_days(date_);
    if (!rest_.empty() ||
        (day_of_year_ > 0 ? to_civil(day).year != date_.year : to_civil(day).day != date_.day))
      return std::nullopt;
    const Seconds local =
        day * kSecondsPerDay +
        ((has_half_days_ ? hour_ % 12 + 12 * half_day_ : hour_) * 60 + minute_) * 60 + second_;
    return offset_ ? local - *offset_ : zone.to_unix(local);
  }

 private:
  bool take(Text word) {
    const bool is_next = equal_ignoring_case(rest_.substr(0, word.size()), word);
    rest_.remove_prefix(is_next ? word.size() : 0);
    return is_next;
  }

  bool take_number(int& value, int least, int most, std::size_t fewest_digits,
                   std::size_t most_digits) {
    std::size_t digits = 0;
    for (value = 0; digits < std::min(most_digits, rest_.size()) && is_digit(rest_[digits]);
         ++digits)
      value = value * 10 + (rest_[digits] - '0');
    rest_.remove_prefix(digits);
    return digits >= fewest_digits && value >= least && value <= most;
  }

  bool take_name(std::span<const Text> names, std::size_t letters, int& number) {
    number = static_cast<int>(std::ranges::find_if(
                                  names, [&](Text name) { return take(name.substr(0, letters)); }) -
                              names.begin()) +
             1;
    return number <= std::ssize(names);
  }

  bool take_offset() {
    const int sign = take("-") ? -1 : static_cast<int>(take("+"));
    int hours = 0;
    int minutes = 0;
    if (sign == 0 || !take_number(hours, 0, 23, 2, 2)) return false;
    take(":");
    const bool has_minutes = take_number(minutes, 0, 59, 2, 2);
    offset_ = sign * (hours * 60 + minutes) * 60;
    return has_minutes;
  }

  bool take_part(char letter) {
    int unused = 0;
    if (letter == 'e' || letter == 'k' || letter == 'l') take(" ");
    if (letter == 'h' || letter == 'I' || letter == 'l') has_half_days_ = true;
    // clang-format off
    switch (letter) {
      case 'a': return take_name(kDays, 3, unused);
      case 'W': return take_name(kDays, Text::npos, unused);
      case 'b': return take_name(kMonths, 3, date_.month);
      case 'M': return take_name(kMonths, Text::npos, date_.month);
      case 'c': case 'm': return take_number(date_.month, 1, 12, 1, 2);
      case 'd': case 'e': return take_number(date_.day, 1, 31, 1, 2);
      case 'f': return take_number(unused, 0, 999'999, 1, 6);
      case 'h': case 'I': case 'l': return take_number(hour_, 1, 12, 1, 2);
      case 'H': case 'k': return take_number(hour_, 0, 23, 1, 2);
      case 'i': return take_number(minute_, 0, 59, 2, 2);
      case 'j': return take_number(day_of_year_, 1, 366, 3, 3);
      case 'p': half_day_ = take("PM") ? 1 : 0; return half_day_ == 1 || take("AM");
      case 's': case 'S': return take_number(second_, 0, 59, 2, 2);
      case 'y':
        if (!take_number(date_.year, 0, 99, 2, 2)) return false;
        date_.year += date_.year < 70 ? 2000 : 1900;
        return true;
      case 'Y': return take_number(date_.year, 1, 9999, 4, 4);
      case 'z': return take_offset();
      default: return take("%");
    }
    // clang-format on
  }

  Text rest_;
  CivilDate date_{1970, 1, 1};
  int day_of_year_ = 0;
  int hour_ = 0;
  int minute_ = 0;
  int second_ = 0;
  int half_day_ = 0;
  bool has_half_days_ = false;
  std::optional<int> offset_;
};

/// The name says what becomes of other text.
ExpressionPtr parse(Call& call) {
  require_kinds(call, "s");
  const std::string written = call.size() > 1 ? call.constant_string(1) : "%Y-%m-%d %H:%i:%s";
  const DataType type = DataType::date_time(call.size() > 2 ? call.constant_string(2) : "");
  const bool gives_null = call.name.ends_with("OrNull");
  const bool may_fail = !gives_null && !call.name.ends_with("OrZero");
  Kernel kernel = [=, format = expanded(written), shared = TimeZone(type, call.settings)](
                      const KernelInput& input, Column& out) {
    TimeZone zone = shared;
    auto* times = out.overwrite<std::uint32_t>(input.rows);
    for (std::size_t row = 0; row < input.rows; ++row) {
      const Text text = input.arguments[0].as<Text>()[row];
      const Seconds time = TimeReader(text).read(format, zone).value_or(-1);
      times[row] = fits<std::uint32_t>(time) ? time : 0;
      if (times[row] == time) continue;
      if (gives_null) out.edit_nulls()[row] = 1;
      if (may_fail && !input.is_unwanted(row))
        throw RowError({ErrorCode::kCannotParseDateTime,
                        fmt::format("{} is not a time from 1970 to 2106 in the format {}.",
                                    excerpt(text), excerpt(written))},
                       row);
    }
  };
  return call.computed_by(type.or_null(gives_null),
                          {.kernel = std::move(kernel), .argument_count = 1, .may_fail = may_fail});
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"parseDateTime", 1, 3, parse,
     "parseDateTime(s, '%d.%m.%Y %H:%i'[, zone]), with the parts of formatDateTime."},
    {"parseDateTimeOrNull str_to_date", 1, 3, parse, "NULL if it cannot."},
    {"parseDateTimeOrZero", 1, 3, parse, "0 if it cannot."},
});

}  // namespace

FunctionFamily date_parsing_functions() { return {"Reading times by a format", kDefinitions}; }

}  // namespace tallystick
