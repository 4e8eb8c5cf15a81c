#include <algorithm>
#include <array>
#include <chrono>

#include "base/text.h"
#include "column/calendar.h"
#include "column/time_zone.h"
#include "functions/clock.h"
#include "functions/library.h"

namespace tallystick {
namespace {

using enum TypeId;

/// A function of the local time, whose result has the physical type T.
template <typename T, typename Part>
ExpressionPtr of_local_time(Call& call, const DataType& type, Part part,
                            std::size_t zone_argument = 1, bool rises = false) {
  const Clock shared(call, 0, zone_argument);
  Kernel kernel = [part, shared](const KernelInput& input, Column& out) {
    BatchOfSeconds local;
    Clock(shared).read_local(input.arguments[0], local);
    T* results = out.overwrite<T>(input.rows);
    for (std::size_t row = 0; row < input.rows; ++row)
      results[row] = narrow<T>(part(local[row]), input, row);
  };
  return call.computed_by(type, {.kernel = std::move(kernel),
                                 .argument_count = 1,
                                 .may_fail = type.is_date(),
                                 .keeps_order = (rises || type.is_date()) && shared.keeps_order()});
}

constexpr bool kRises = true;

template <typename T, std::int64_t (*kPart)(Seconds), bool kOnlyRises = false>
ExpressionPtr part(Call& call) {
  return of_local_time<T>(
      call, DataType::integer(false, sizeof(T)), [](Seconds local) { return kPart(local); }, 1,
      kOnlyRises);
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

std::int64_t last_of_month(Seconds local) {
  return first_of_month((first_of_month(local) + 31) * kSecondsPerDay) - 1;
}
std::int64_t iso_year(Seconds local) { return to_civil(monday(local) + 3).year; }
std::int64_t first_of_iso_year(Seconds local) {
  return monday(to_days({static_cast<int>(iso_year(local)), 1, 4}) * kSecondsPerDay);
}
std::int64_t iso_week(Seconds local) { return (monday(local) - first_of_iso_year(local)) / 7 + 1; }
std::int64_t all_digits(Seconds local) {
  return ((year_month_day(local) * 100 + hour(local)) * 100 + minute(local)) * 100 + second(local);
}

ExpressionPtr to_day_of_week(Call& call) {
  const std::int64_t mode = call.size() > 1 ? call.constant_integer(1) & 3 : 0;
  const auto number = [mode](Seconds local) {
    const std::int64_t day = weekday(local);
    return mode < 2 ? day - mode : day % 7 + mode - 2;
  };
  return of_local_time<std::uint8_t>(call, kUInt8, number, 2);
}

/// By MySQL's modes. Bit 0 starts weeks on Monday. With bit 1, the first days of a year may belong
/// to the year before, and are otherwise week 0. Week 1 is the first that is whole, or that has
/// four days.
template <bool kWithYear>
ExpressionPtr to_week(Call& call) {
  const std::int64_t mode = call.size() > 1 ? call.constant_integer(1) : 0;
  if (call.size() > 1) call.require(1, mode >= 0 && mode < 8, "a mode from 0 to 7");
  const auto week = [mode](Seconds local) {
    const auto start_of = [mode](std::int64_t year_number) {
      const bool needs_whole = (mode & 1) == (mode >> 2);
      const std::int64_t day = to_days({static_cast<int>(year_number), 1, needs_whole ? 7 : 4});
      return day - (day_of_week(day) - (mode & 1)) % 7;
    };
    const std::int64_t day = day_of(local);
    std::int64_t own = year(local);
    if (kWithYear || (mode & 2) != 0)
      own += day < start_of(own) ? -1 : static_cast<int>(day >= start_of(own + 1));
    return (kWithYear ? own * 100 : 0) + floor_divide(day - start_of(own), 7) + 1;
  };
  using Result = std::conditional_t<kWithYear, std::uint32_t, std::uint8_t>;
  return of_local_time<Result>(call, kWithYear ? kUInt32 : kUInt8, week, 2);
}

std::int64_t month_count(Seconds local) { return year(local) * 12 + month(local); }
std::int64_t quarter_count(Seconds local) { return year(local) * 4 + quarter(local) - 1; }

std::int64_t week_count(Seconds local) { return floor_divide(day_of(local) + 3, 7); }

template <Seconds kStep>
ExpressionPtr count_since_1970(Call& call) {
  const ExpressionPtr seconds = call.other("toUnixTimestamp", call.arguments);
  return call.other("intDiv", {seconds, make_literal(std::uint64_t{kStep})});
}

ExpressionPtr zone_offset(Call& call) {
  call.require(0, call.type(0).is_time(), "a time");
  return call.computed_by(
      kInt32, {[shared = Clock(call, 0, 1)](const KernelInput& input, Column& out) {
        Clock clock = shared;
        auto* offsets = out.overwrite<std::int32_t>(input.rows);
        for (std::size_t row = 0; row < input.rows; ++row) {
          const Seconds time = clock.unix_time(input.arguments[0], row);
          offsets[row] = static_cast<std::int32_t>(clock.zone().to_local(time) - time);
        }
      }});
}

ExpressionPtr start_of_second(Call& call) {
  call.require(0, call.type(0).id == kDateTime64, "a DateTime64");
  return call.computed_by(
      call.type(0), {unary_kernel<std::int64_t, std::int64_t>(
                        [step = kPowersOfTen[call.type(0).scale],
                         least = temporal_range(call.type(0)).first](std::int64_t ticks) {
                          return std::max<Int128>(Int128{floor_divide(ticks, step)} * step, least);
                        })});
}

ExpressionPtr millisecond(Call& call) {
  call.require(0, call.type(0).is_time(), "a time");
  call.convert(0, DataType::date_time64(3, ""));
  return call.computed_by(kUInt16,
                          {unary_kernel<std::uint16_t, std::int64_t>(
                              [](std::int64_t ticks) { return (ticks % 1000 + 1000) % 1000; })});
}

template <int kDaysLater>
ExpressionPtr day_within_week(Call& call) {
  const bool from_monday = call.size() > 1 && (call.constant_integer(1) & 1) != 0;
  const auto start = [from_monday](Seconds local) {
    return (from_monday ? monday(local) : day_of(local) - weekday(local) % 7) + kDaysLater;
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
                          {.kernel = std::move(kernel),
                           .argument_count = 1,
                           .may_fail = true,
                           .keeps_order = shared.keeps_order()});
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
      {"week", "toMonday", 0, week_count},
      {"month", "toStartOfMonth", 0, month_count},
      {"quarter", "toStartOfQuarter", 0, quarter_count},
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

/// The boundaries crossed, less one where the last unit is not whole.
ExpressionPtr age(Call& call) {
  const Unit unit = unit_argument(call);
  for (std::size_t i = 1; i < 3; ++i)
    call.convert(i, DataType::date_time64(6, Clock(call, i, 3).zone_name()));
  Kernel kernel = [unit, shared = std::array{Clock(call, 1, 3), Clock(call, 2, 3)}](
                      const KernelInput& input, Column& out) {
    constexpr std::int64_t kTicks = 1'000'000;
    const std::int64_t months =
        unit.name == "year" ? 12
                            : (unit.name == "quarter" ? 3 : static_cast<int>(unit.name == "month"));
    const Seconds fixed =
        unit.seconds != 0 ? unit.seconds : kSecondsPerDay * (unit.name == "week" ? 7 : 1);
    std::array clocks = shared;
    auto* results = out.overwrite<std::int64_t>(input.rows);
    for (std::size_t row = 0; row < input.rows; ++row) {
      // On a scale where each month has 31 days, whole months are a plain quotient too.
      const auto place = [&](std::size_t side) {
        const Vector& times = input.arguments[side + 1];
        const Seconds time = clocks[side].unix_time(times, row);
        Seconds moved = unit.seconds != 0 ? time : clocks[side].zone().to_local(time);
        if (months != 0)
          moved = (month_count(moved) * 31 + day_of_month(moved)) * kSecondsPerDay +
                  second_of_day(moved);
        return times.as<std::int64_t>()[row] + (moved - time) * kTicks;
      };
      results[row] =
          (place(1) - place(0)) / ((months != 0 ? months * 31 * kSecondsPerDay : fixed) * kTicks);
    }
  };
  return call.computed_by(kInt64, {.kernel = std::move(kernel), .argument_count = 3});
}

ExpressionPtr now64(Call& call) {
  const std::chrono::nanoseconds time = std::chrono::system_clock::now().time_since_epoch();
  if (call.size() == 0) call.arguments.push_back(make_literal(std::uint64_t{3}));
  call.arguments.insert(call.arguments.begin(),
                        make_literal(std::int64_t{time.count()}, DataType::date_time64(9, "")));
  return call.other("toDateTime64", call.arguments);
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

ExpressionPtr yesterday(Call& call) {
  return call.other("minus", {today(call), make_literal(std::uint64_t{1})});
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"toYear year", 1, 2, part<std::uint16_t, year, kRises>,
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
    {"toYYYYMM", 1, 2, part<std::uint32_t, year_month, kRises>, "A number such as 202403."},
    {"toYYYYMMDD", 1, 2, part<std::uint32_t, year_month_day, kRises>, "A number such as 20240305."},
    {"toYYYYMMDDhhmmss", 1, 2, part<std::uint64_t, all_digits>, "A number such as 20240305143000."},
    {"toISOYear", 1, 2, part<std::uint16_t, iso_year, kRises>, "The year of the week's Thursday."},
    {"toISOWeek", 1, 2, part<std::uint8_t, iso_week>, "The week of that year, from 1."},
    {"toWeek week", 1, 3, to_week<false>, "toWeek(t[, mode]), by MySQL's modes 0 to 7."},
    {"toYearWeek yearweek", 1, 3, to_week<true>, "The same after the week's year, as in 202401."},
    {"toMillisecond", 1, 1, millisecond, "From 0 to 999."},
    {"timezoneOffset", 1, 1, zone_offset, "The seconds by which its zone is ahead of UTC."},
    {"toRelativeYearNum", 1, 2, part<std::uint16_t, year, kRises>,
     "A number that grows by one each year."},
    {"toRelativeQuarterNum", 1, 2, part<std::uint32_t, quarter_count, kRises>, "Each quarter."},
    {"toRelativeMonthNum", 1, 2, part<std::uint32_t, month_count, kRises>, "Each month."},
    {"toRelativeWeekNum", 1, 2, part<std::uint32_t, week_count>, "Each Monday."},
    {"toRelativeDayNum", 1, 2, part<std::uint32_t, day_of>, "Each day."},
    {"toRelativeHourNum", 1, 2, count_since_1970<3600>, "Each hour of UTC."},
    {"toRelativeMinuteNum", 1, 2, count_since_1970<60>, "Each minute."},
    {"toRelativeSecondNum", 1, 2, count_since_1970<1>, "Each second."},
    {"toStartOfSecond", 1, 1, start_of_second, "Without its fraction."},
    {"toStartOfISOYear", 1, 2, start_day<first_of_iso_year>, "The Monday of its first week."},
    {"toLastDayOfMonth last_day", 1, 2, start_day<last_of_month>, "The last day of the month."},
    {"toStartOfYear", 1, 2, start_day<first_of_year>, "The first day of the year."},
    {"toStartOfQuarter", 1, 2, start_day<first_of_quarter>, "The first day of the quarter."},
    {"toStartOfMonth", 1, 2, start_day<first_of_month>, "The first day of the month."},
    {"toStartOfWeek", 1, 3, day_within_week<0>, "The week's Sunday, or with mode 1 its Monday."},
    {"toLastDayOfWeek", 1, 3, day_within_week<6>, "Its Saturday, or with mode 1 its Sunday."},
    {"toMonday", 1, 2, start_day<monday>, "The week's Monday."},
    {"toStartOfDay", 1, 2, start_time<kSecondsPerDay>, "Midnight."},
    {"toStartOfHour", 1, 2, start_time<3600>, "Rounds down to the hour."},
    {"toStartOfFifteenMinutes", 1, 2, start_time<900>, "Rounds down to a quarter of an hour."},
    {"toStartOfTenMinutes", 1, 2, start_time<600>, "Rounds down to ten minutes."},
    {"toStartOfFiveMinutes", 1, 2, start_time<300>, "Rounds down to five minutes."},
    {"toStartOfMinute", 1, 2, start_time<60>, "Rounds down to the minute."},
    {"dateTrunc date_trunc", 2, 3, date_trunc, "dateTrunc('month', t): rounds down to a unit."},
    {"dateDiff date_diff timestampDiff", 3, 4, date_diff,
     "dateDiff('day', start, end): the unit's boundaries crossed."},
    {"age", 3, 4, age, "age('year', start, end): the whole units between them."},
    {"toUnixTimestamp", 1, 2, to_unix_timestamp, "Seconds since 1970."},
    {"now", 0, 1, now, "The current time."},
    {"now64", 0, 2, now64, "The same to some digits, or three."},
    {"today", 0, 0, today, "The current date."},
    {"yesterday", 0, 0, yesterday, "The day before."},
});

}  // namespace

FunctionFamily date_functions() { return {"Dates and times", kDefinitions}; }

}  // namespace tallystick
