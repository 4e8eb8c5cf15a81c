#include <algorithm>
#include <array>
#include <chrono>

#include "base/text.h"
#include "column/calendar.h"
#include "column/time_zone.h"
#include "functions/library.h"

namespace tallystick {
namespace {

using enum TypeId;
using Seconds = std::int64_t;
using BatchOfSeconds = std::array<Seconds, kBatchRows>;

constexpr std::int64_t day_of(Seconds local) { return floor_divide(local, kSecondsPerDay); }
constexpr CivilDate date_of(Seconds local) { return to_civil(day_of(local)); }
constexpr Seconds second_of_day(Seconds local) { return local - day_of(local) * kSecondsPerDay; }

/// Reads a date or time argument in its zone, which a later argument may give.
class Clock {
 public:
  Clock(const Call& call, std::size_t argument, std::size_t zone_argument)
      : type_(checked_type(call, argument, zone_argument)), zone_(type_, call.settings) {}

  [[nodiscard]] const std::string& zone_name() const { return type_.time_zone; }
  TimeZone& zone() { return zone_; }

  Seconds unix_time(const Vector& times, std::size_t row) const {
    if (type_.id == kDateTime) return times.as<std::uint32_t>()[row];
    return floor_divide(times.as<std::int64_t>()[row], kPowersOfTen[type_.scale]);
  }

  void read_local(const Vector& values, BatchOfSeconds& local) {
    for (std::size_t row = 0; row < values.size; ++row) {
      local[row] = type_.id == kDate     ? values.as<std::uint16_t>()[row] * kSecondsPerDay
                   : type_.id == kDate32 ? values.as<std::int32_t>()[row] * kSecondsPerDay
                                         : zone_.to_local(unix_time(values, row));
    }
  }

 private:
  static DataType checked_type(const Call& call, std::size_t argument, std::size_t zone_argument) {
    call.require(argument, call.type(argument).is_temporal(), "a date or a time");
    DataType type = call.type(argument);
    if (zone_argument < call.size()) type.time_zone = call.constant_string(zone_argument);
    return type;
  }

  DataType type_;
  TimeZone zone_;
};

/// A value that does not fit the result's type is an error, where ClickHouse would wrap around.
template <typename T>
T narrow(std::int64_t value, const KernelInput& input, std::size_t row) {
  if (!fits<T>(value) && !input.is_unwanted(row)) [[unlikely]] {
    throw RowError({ErrorCode::kOutOfRange,
                    "The result is outside the years that its type holds: 1970 to 2149 for Date, "
                    "and to 2106 for DateTime. Filter such rows out, or use toYear and toMonth."},
                   row);
  }
  return static_cast<T>(value);
}

/// A function of the local time, whose result has the physical type T.
template <typename T, typename Part>
ExpressionPtr of_local_time(Call& call, const DataType& type, Part part,
                            std::size_t zone_argument = 1) {
  Kernel kernel = [part, shared = Clock(call, 0, zone_argument)](const KernelInput& input,
                                                                 Column& out) {
    BatchOfSeconds local;
    Clock(shared).read_local(input.arguments[0], local);
    T* results = out.overwrite<T>(input.rows);
    for (std::size_t row = 0; row < input.rows; ++row)
      results[row] = narrow<T>(part(local[row]), input, row);
  };
  return call.computed_by(
      type, {.kernel = std::move(kernel), .argument_count = 1, .may_fail = type.is_date()});
}

template <typename T, std::int64_t (*kPart)(Seconds)>
ExpressionPtr part(Call& call) {
  return of_local_time<T>(call, DataType::integer(false, sizeof(T)),
                          [](Seconds local) { return kPart(local); });
}

template <std::int64_t (*kPart)(Seconds)>
ExpressionPtr time_part(Call& call) {
  call.require(0, call.type(0).is_time(), "a time");
  return part<std::uint8_t, kPart>(call);
}

template <std::int64_t (*kDay)(Seconds)>
ExpressionPtr start_day(Call& call) {
  return of_local_time<std::uint16_t>(call, kDate, [](Seconds local) { return kDay(local); });
}

std::int64_t year(Seconds local) { return date_of(local).year; }
std::int64_t quarter(Seconds local) { return (date_of(local).month + 2) / 3; }
std::int64_t month(Seconds local) { return date_of(local).month; }
std::int64_t day_of_month(Seconds local) { return date_of(local).day; }
std::int64_t weekday(Seconds local) { return day_of_week(day_of(local)); }
std::int64_t hour(Seconds local) { return second_of_day(local) / 3600; }
std::int64_t minute(Seconds local) { return second_of_day(local) / 60 % 60; }
std::int64_t second(Seconds local) { return second_of_day(local) % 60; }
std::int64_t year_month(Seconds local) { return year(local) * 100 + month(local); }
std::int64_t year_month_day(Seconds local) { return year_month(local) * 100 + day_of_month(local); }
std::int64_t monday(Seconds local) { return day_of(local) - weekday(local) + 1; }
std::int64_t first_of_month(Seconds local) { return day_of(local) - day_of_month(local) + 1; }
std::int64_t first_of_year(Seconds local) { return to_days({date_of(local).year, 1, 1}); }
std::int64_t day_of_year(Seconds local) { return day_of(local) - first_of_year(local) + 1; }
std::int64_t first_of_quarter(Seconds local) {
  const CivilDate date = date_of(local);
  return to_days({date.year, (date.month - 1) / 3 * 3 + 1, 1});
}

ExpressionPtr to_day_of_week(Call& call) {
  const std::int64_t mode = call.size() > 1 ? call.constant_integer(1) & 3 : 0;
  const auto number = [mode](Seconds local) {
    const std::int64_t day = weekday(local);
    return mode < 2 ? day - mode : day % 7 + mode - 2;
  };
  return of_local_time<std::uint8_t>(call, kUInt8, number, 2);
}

ExpressionPtr to_start_of_week(Call& call) {
  const bool from_monday = call.size() > 1 && (call.constant_integer(1) & 1) != 0;
  const auto start = [from_monday](Seconds local) {
    return from_monday ? monday(local) : day_of(local) - weekday(local) % 7;
  };
  return of_local_time<std::uint16_t>(call, kDate, start, 2);
}

template <Seconds kStep>
ExpressionPtr start_time(Call& call) {
  if (kStep < kSecondsPerDay) call.require(0, call.type(0).is_time(), "a time");
  const Clock shared(call, 0, 1);
  Kernel kernel = [shared](const KernelInput& input, Column& out) {
    Clock clock = shared;
    BatchOfSeconds local;
    clock.read_local(input.arguments[0], local);
    auto* results = out.overwrite<std::uint32_t>(input.rows);
    for (std::size_t row = 0; row < input.rows; ++row) {
      const Seconds past = second_of_day(local[row]) % kStep;
      // An hour that happens twice, when summer time ends, stays two hours.
      const Seconds start = kStep == kSecondsPerDay
                                ? clock.zone().start_of_day(day_of(local[row]))
                                : clock.unix_time(input.arguments[0], row) - past;
      results[row] = narrow<std::uint32_t>(start, input, row);
    }
  };
  return call.computed_by(DataType::date_time(shared.zone_name()),
                          {.kernel = std::move(kernel), .argument_count = 1, .may_fail = true});
}

struct Unit {
  std::string_view name;
  std::string_view start_function;
  Seconds seconds;                        ///< For the units of a fixed length.
  std::int64_t (*number)(Seconds local);  ///< For the others.
};

const Unit& unit_argument(const Call& call) {
  static constexpr auto kUnits = std::to_array<Unit>({
      {"second", "toDateTime", 1, nullptr},
      {"minute", "toStartOfMinute", 60, nullptr},
      {"hour", "toStartOfHour", 3600, nullptr},
      {"day", "toStartOfDay", 0, day_of},
      {"week", "toMonday", 0, [](Seconds t) { return floor_divide(day_of(t) + 3, 7); }},
      {"month", "toStartOfMonth", 0, [](Seconds t) { return year(t) * 12 + month(t); }},
      {"quarter", "toStartOfQuarter", 0, [](Seconds t) { return year(t) * 4 + quarter(t); }},
      {"year", "toStartOfYear", 0, year},
  });
  std::string name = to_lower(call.constant_string(0));
  if (name.ends_with('s')) name.pop_back();
  const auto* unit = std::ranges::find(kUnits, name, &Unit::name);
  if (unit == kUnits.end()) {
    fail(ErrorCode::kBadArguments,
         "{} takes second, minute, hour, day, week, month, quarter or year, but not {}.", call.name,
         excerpt(call.constant_string(0)));
  }
  return *unit;
}

ExpressionPtr date_trunc(Call& call) {
  call.require(1, call.type(1).is_temporal(), "a date or a time");
  return call.other(unit_argument(call).start_function,
                    {call.arguments.begin() + 1, call.arguments.end()});
}

ExpressionPtr date_diff(Call& call) {
  const Unit unit = unit_argument(call);
  for (std::size_t i = 1; i < 3; ++i) {
    const Clock clock(call, i, 3);
    if (unit.seconds != 0) call.convert(i, DataType::date_time64(0, clock.zone_name()));
  }
  Kernel kernel = [unit, shared = std::array{Clock(call, 1, 3), Clock(call, 2, 3)}](
                      const KernelInput& input, Column& out) {
    auto* results = out.overwrite<std::int64_t>(input.rows);
    BatchOfSeconds local;
    for (std::size_t side = 0; side < 2; ++side) {
      const Vector& values = input.arguments[side + 1];
      Clock clock = shared[side];
      clock.read_local(values, local);
      for (std::size_t row = 0; row < input.rows; ++row) {
        const std::int64_t number = unit.seconds == 0
                                        ? unit.number(local[row])
                                        : floor_divide(clock.unix_time(values, row) -
                                                           second_of_day(local[row]) % unit.seconds,
                                                       unit.seconds);
        results[row] = side == 0 ? -number : results[row] + number;
      }
    }
  };
  return call.computed_by(kInt64, {.kernel = std::move(kernel), .argument_count = 3});
}

ExpressionPtr to_unix_timestamp(Call& call) {
  call.require(0, !call.type(0).is_number(), "a date, a time or a string");
  return call.other("toUInt32", {call.other("toDateTime", call.arguments)});
}

ExpressionPtr now(Call& call) {
  const std::string zone = call.size() > 0 ? call.constant_string(0) : "";
  TimeZone::check(zone);
  const auto seconds = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
  return make_literal(static_cast<std::uint64_t>(seconds), DataType::date_time(zone));
}

ExpressionPtr today(Call& call) { return call.other("toDate", {call.other("now", {})}); }

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"toYear year", 1, 2, part<std::uint16_t, year>,
     "The year. A last argument may name a zone, here and below."},
    {"toQuarter quarter", 1, 2, part<std::uint8_t, quarter>, "From 1 to 4."},
    {"toMonth month", 1, 2, part<std::uint8_t, month>, "From 1 to 12."},
    {"toDayOfMonth day dayOfMonth", 1, 2, part<std::uint8_t, day_of_month>, "From 1 to 31."},
    {"toDayOfWeek dayOfWeek", 1, 3, to_day_of_week,
     "Monday is 1 and Sunday 7, unless a mode says otherwise."},
    {"toDayOfYear dayOfYear", 1, 2, part<std::uint16_t, day_of_year>, "From 1 to 366."},
    {"toHour hour", 1, 2, time_part<hour>, "From 0 to 23."},
    {"toMinute minute", 1, 2, time_part<minute>, "From 0 to 59."},
    {"toSecond second", 1, 2, time_part<second>, "From 0 to 59."},
    {"toYYYYMM", 1, 2, part<std::uint32_t, year_month>, "A number such as 202403."},
    {"toYYYYMMDD", 1, 2, part<std::uint32_t, year_month_day>, "A number such as 20240305."},
    {"toStartOfYear", 1, 2, start_day<first_of_year>, "The first day of the year."},
    {"toStartOfQuarter", 1, 2, start_day<first_of_quarter>, "The first day of the quarter."},
    {"toStartOfMonth", 1, 2, start_day<first_of_month>, "The first day of the month."},
    {"toStartOfWeek", 1, 3, to_start_of_week, "The week's Sunday, or with mode 1 its Monday."},
    {"toMonday", 1, 2, start_day<monday>, "The week's Monday."},
    {"toStartOfDay", 1, 2, start_time<kSecondsPerDay>, "Midnight."},
    {"toStartOfHour", 1, 2, start_time<3600>, "Rounds down to the hour."},
    {"toStartOfFifteenMinutes", 1, 2, start_time<900>, "Rounds down to a quarter of an hour."},
    {"toStartOfTenMinutes", 1, 2, start_time<600>, "Rounds down to ten minutes."},
    {"toStartOfFiveMinutes", 1, 2, start_time<300>, "Rounds down to five minutes."},
    {"toStartOfMinute", 1, 2, start_time<60>, "Rounds down to the minute."},
    {"dateTrunc date_trunc", 2, 3, date_trunc, "dateTrunc('month', t): rounds down to a unit."},
    {"dateDiff date_diff", 3, 4, date_diff,
     "dateDiff('day', start, end): the unit's boundaries crossed."},
    {"toUnixTimestamp", 1, 2, to_unix_timestamp, "Seconds since 1970."},
    {"now", 0, 1, now, "The current time."},
    {"today", 0, 0, today, "The current date."},
});

}  // namespace

FunctionFamily date_functions() { return {"Dates and times", kDefinitions}; }

}  // namespace tallystick
