// Dates and times to and from text and numbers.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "column/value_parser.h"
#include "functions/cast.h"
#include "functions/clock.h"
#include "functions/library.h"
#include "functions/row_function.h"

namespace tallystick {
namespace {

using enum TypeId;
using Text = std::string_view;

struct Moment {
  Seconds local = 0;
  Seconds offset = 0;
  std::int64_t microsecond = 0;
};

void append_formatted(Text format, const Moment& moment, std::string& out);

void append_part(char letter, const Moment& moment, std::string& out) {
  const std::int64_t day = day_of(moment.local);
  const CivilDate date = to_civil(day);
  const Seconds second = second_of_day(moment.local);
  const int weekday = day_of_week(day);
  const std::int64_t thursday = day - weekday + 4;
  const auto number = [&](std::int64_t value, std::size_t digits) {
    const fmt::format_int text(value);
    out.append(digits - std::min(digits, text.size()), '0').append(text.data(), text.size());
  };
  // clang-format off
  switch (letter) {
    case 'a': out += kDays[weekday - 1].substr(0, 3); break;
    case 'b': out += kMonths[date.month - 1].substr(0, 3); break;
    case 'c': case 'm': number(date.month, 2); break;
    case 'C': number(date.year / 100, 2); break;
    case 'd': number(date.day, 2); break;
    case 'D': append_formatted("%m/%d/%y", moment, out); break;
    case 'e': number(date.day, 1); break;
    case 'f': number(moment.microsecond, 6); break;
    case 'F': append_formatted("%Y-%m-%d", moment, out); break;
    case 'g': number(to_civil(thursday).year % 100, 2); break;
    case 'G': number(to_civil(thursday).year, 4); break;
    case 'h': case 'I': case 'l': number((second / 3600 + 11) % 12 + 1, 2); break;
    case 'H': case 'k': number(second / 3600, 2); break;
    case 'i': number(second / 60 % 60, 2); break;
    case 'j': number(day - to_days({date.year, 1, 1}) + 1, 3); break;
    case 'M': out += kMonths[date.month - 1]; break;
    case 'n': out += '\n'; break;
    case 'p': out += second < kSecondsPerDay / 2 ? "AM" : "PM"; break;
    case 'Q': number((date.month + 2) / 3, 1); break;
    case 'r': append_formatted("%h:%i %p", moment, out); break;
    case 'R': append_formatted("%H:%i", moment, out); break;
    case 's': case 'S': number(second % 60, 2); break;
    case 't': out += '\t'; break;
    case 'T': append_formatted("%H:%i:%S", moment, out); break;
    case 'u': number(weekday, 1); break;
    case 'V': number((thursday - to_days({to_civil(thursday).year, 1, 1})) / 7 + 1, 2); break;
    case 'w': number(weekday % 7, 1); break;
    case 'W': out += kDays[weekday - 1]; break;
    case 'y': number(date.year % 100, 2); break;
    case 'Y': number(date.year, 4); break;
    case 'z':
      out += moment.offset < 0 ? '-' : '+';
      number(std::abs(moment.offset) / 3600 * 100 + std::abs(moment.offset) / 60 % 60, 4);
      break;
    case '%': out += '%'; break;
    default: fail(ErrorCode::kBadArguments, "%{} is unknown or not supported in a format.", printable({&letter, 1}));
  }
  // clang-format on
}

void append_formatted(Text format, const Moment& moment, std::string& out) {
  for (std::size_t i = 0; i < format.size(); ++i) {
    if (format[i] == '%' && i + 1 == format.size())
      fail(ErrorCode::kBadArguments, "The format ends with %.");
    format[i] == '%' ? append_part(format[++i], moment, out) : out.push_back(format[i]);
  }
}

ExpressionPtr format_date_time(Call& call) {
  const std::string format = call.constant_string(1);
  std::string trial;
  append_formatted(format, {}, trial);
  Kernel kernel = [format, type = call.type(0), shared = Clock(call, 0, 2)](
                      const KernelInput& input, Column& out) {
    Clock clock = shared;
    const Vector& values = input.arguments[0];
    BatchOfSeconds local;
    clock.read_local(values, local);
    std::string text;
    out.clear();
    for (std::size_t row = 0; row < input.rows; ++row, text.clear()) {
      const Seconds time = type.is_time() ? clock.unix_time(values, row) : local[row];
      const std::int64_t ticks = kPowersOfTen[type.scale];
      const std::int64_t fraction =
          type.scale > 0 ? (values.as<std::int64_t>()[row] % ticks + ticks) % ticks : 0;
      append_formatted(format, {local[row], local[row] - time, fraction * 1'000'000 / ticks}, text);
      out.push(Text(text));
    }
  };
  return call.computed_by(kString, {.kernel = std::move(kernel), .argument_count = 1});
}

ExpressionPtr month_name(Call& call) {
  return call.other("formatDateTime", {call.arguments[0], make_literal("%M")});
}

ExpressionPtr date_name(Call& call) {
  constexpr auto kParts = std::to_array<std::pair<Text, Text>>({{"year", "toYear"},
                                                                {"quarter", "toQuarter"},
                                                                {"month", "%M"},
                                                                {"week", "toISOWeek"},
                                                                {"dayofyear", "toDayOfYear"},
                                                                {"day", "toDayOfMonth"},
                                                                {"weekday", "%W"},
                                                                {"hour", "toHour"},
                                                                {"minute", "toMinute"},
                                                                {"second", "toSecond"}});
  const auto* part =
      std::ranges::find(kParts, to_lower(call.constant_string(0)), &std::pair<Text, Text>::first);
  call.require(0, part != kParts.end(), "a part such as 'month' or 'weekday'");
  std::vector rest(call.arguments.begin() + 1, call.arguments.end());
  if (!part->second.starts_with('%'))
    return call.other("toString", {call.other(part->second, rest)});
  rest.insert(rest.begin() + 1, make_literal(std::string(part->second)));
  return call.other("formatDateTime", rest);
}

ExpressionPtr from_unix_timestamp(Call& call) {
  if (!call.type(0).is_temporal())
    call.arguments[0] = call.other("toDateTime", {call.arguments[0]});
  return call.size() == 1 ? call.arguments[0] : call.other("formatDateTime", call.arguments);
}

template <int kDigits>
ExpressionPtr from_ticks(Call& call) {
  const std::string zone = call.size() > 1 ? call.constant_string(1) : "";
  TimeZone::check(zone);
  require_kinds(call, "is");
  const DataType type = DataType::date_time64(kDigits, zone);
  return call.computed_by(
      type,
      {unary_kernel<std::int64_t, std::int64_t>([range = temporal_range(type)](std::int64_t ticks) {
        return std::clamp(ticks, range.first, range.second);
      })});
}

template <int kDigits>
ExpressionPtr to_ticks(Call& call) {
  call.require(0, call.type(0).id == kDateTime64, "a DateTime64");
  call.convert(0, DataType::date_time64(kDigits, ""));
  return call.computed_by(kInt64, {copy_values});
}

/// Without a leading weekday, and with marks in 20240305143000.
std::string usual_spelling(Text text) {
  text = trim(text);
  const Text word = text.substr(0, text.find_first_of(", "));
  if (std::ranges::any_of(kDays, [&](Text day) {
        return equal_ignoring_case(word, day) || equal_ignoring_case(word, day.substr(0, 3));
      }))
    text = trim(text.substr(word.size()), ", ");
  if (text.size() != 14 || !std::ranges::all_of(text, is_digit)) return std::string(text);
  return fmt::format("{}-{}-{} {}:{}:{}", text.substr(0, 4), text.substr(4, 2), text.substr(6, 2),
                     text.substr(8, 2), text.substr(10, 2), text.substr(12));
}

/// The name says the type, the order of day and month, and what becomes of other text.
ExpressionPtr best_effort(Call& call) {
  const auto has = [&](Text part) { return call.name.find(part) != Text::npos; };
  call.require(0, call.type(0).is_string(), "a string");
  const std::size_t zone_argument = has("64") ? 2 : 1;
  const std::string zone = call.size() > zone_argument ? call.constant_string(zone_argument) : "";
  const std::int64_t digits = has("64") && call.size() > 1 ? call.constant_integer(1) : 3;
  if (has("64") && call.size() > 1) call.require(1, digits >= 0 && digits <= 9, "from 0 to 9");
  const DataType type =
      has("64") ? DataType::date_time64(static_cast<int>(digits), zone) : DataType::date_time(zone);
  const ValueParser shared(type, call.settings,
                           {.dates = has("US") ? DateOrder::kMonthFirst : DateOrder::kDayFirst});
  const bool gives_null = has("OrNull");
  const bool may_fail = !gives_null && !has("OrZero");
  Kernel kernel = [=](const KernelInput& input, Column& out) {
    ValueParser parser = shared;
    const auto [least, greatest] = temporal_range(type);
    dispatch_integer(type.physical(), [&]<typename T>() {
      T* values = out.overwrite<T>(input.rows);
      for (std::size_t row = 0; row < input.rows; ++row) {
        const Text text = input.arguments[0].as<Text>()[row];
        const ParseStatus status = parser.parse(usual_spelling(text), values[row]);
        const bool was_clamped =
            std::cmp_equal(values[row], least) || std::cmp_equal(values[row], greatest);
        if (status == ParseStatus::kExact || (status == ParseStatus::kAltered && !was_clamped))
          continue;
        values[row] = 0;
        if (gives_null) out.edit_nulls()[row] = 1;
        if (may_fail && !input.is_unwanted(row))
          throw RowError(parser.complaint(text, status), row);
      }
    });
  };
  return call.computed_by(type.or_null(gives_null),
                          {.kernel = std::move(kernel), .argument_count = 1, .may_fail = may_fail});
}

ExpressionPtr make_date(Call& call) {
  require_kinds(call, "i");
  return by_rows(
      call, kDate,
      [](Row& row) {
        const auto part = [&](std::size_t i) {
          return static_cast<int>(std::clamp<std::int64_t>(row.integer(i), 0, i == 0 ? 9999 : 99));
        };
        const std::chrono::year_month_day date = std::chrono::year(part(0)) / part(1) / part(2);
        if (!date.ok() || !fits<std::uint16_t>(to_days({part(0), part(1), part(2)})))
          fail(ErrorCode::kOutOfRange, "{}-{}-{} is not a date from 1970 to 2149.", row.integer(0),
               row.integer(1), row.integer(2));
        row.give<std::uint16_t>(to_days({part(0), part(1), part(2)}));
      },
      kMayFail);
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"formatDateTime date_format", 2, 3, format_date_time,
     "formatDateTime(t, '%Y-%m-%d %H:%i'[, zone]). %M is the month's name, and %f has six digits."},
    {"parseDateTimeBestEffort", 1, 2, best_effort,
     "Reads any usual spelling, in a zone. In 03/04/2024 the day comes first."},
    {"parseDateTimeBestEffortOrNull", 1, 2, best_effort, "NULL if it cannot."},
    {"parseDateTimeBestEffortOrZero", 1, 2, best_effort, "0 if it cannot."},
    {"parseDateTimeBestEffortUS", 1, 2, best_effort, "The same with the month first."},
    {"parseDateTimeBestEffortUSOrNull", 1, 2, best_effort, "NULL if it cannot."},
    {"parseDateTime64BestEffort", 1, 3, best_effort,
     "parseDateTime64BestEffort(s[, digits[, zone]])"},
    {"parseDateTime64BestEffortOrNull", 1, 3, best_effort, "NULL if it cannot."},
    {"dateName", 2, 3, date_name, "dateName('weekday', t): a part, as text."},
    {"monthName", 1, 1, month_name, "January to December."},
    {"fromUnixTimestamp from_unixtime", 1, 3, from_unix_timestamp,
     "The time of some seconds since 1970; with a format, its text."},
    {"fromUnixTimestamp64Milli", 1, 2, from_ticks<3>, "The same of milliseconds."},
    {"fromUnixTimestamp64Micro", 1, 2, from_ticks<6>, "The same of microseconds."},
    {"fromUnixTimestamp64Nano", 1, 2, from_ticks<9>, "The same of nanoseconds."},
    {"toUnixTimestamp64Milli", 1, 1, to_ticks<3>, "Milliseconds since 1970."},
    {"toUnixTimestamp64Micro", 1, 1, to_ticks<6>, "Microseconds since 1970."},
    {"toUnixTimestamp64Nano", 1, 1, to_ticks<9>, "Nanoseconds since 1970."},
    {"makeDate", 3, 3, make_date,
     "makeDate(year, month, day). One that does not exist is an error."},
});

}  // namespace

FunctionFamily date_format_functions() { return {"Dates as text and numbers", kDefinitions}; }

}  // namespace tallystick
