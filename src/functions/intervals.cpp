#include <algorithm>
#include <array>

#include "base/text.h"
#include "functions/cast.h"
#include "functions/clock.h"
#include "functions/library.h"

namespace tallystick {
namespace {

using enum TypeId;

/// By the place in kIntervalUnits. One of the four is not 0.
struct Length {
  std::int64_t seconds;
  std::int64_t days;
  std::int64_t months;
  std::uint8_t digits = 0;  ///< Of a part of a second.
};
constexpr auto kLengths = std::to_array<Length>({{1, 0, 0},
                                                 {60, 0, 0},
                                                 {3600, 0, 0},
                                                 {0, 1, 0},
                                                 {0, 7, 0},
                                                 {0, 0, 1},
                                                 {0, 0, 3},
                                                 {0, 0, 12},
                                                 {0, 0, 0, 3},
                                                 {0, 0, 0, 6},
                                                 {0, 0, 0, 9}});

/// The last unit whose name `text` has in it.
std::uint8_t unit_within(std::string_view text) {
  const std::string lower = to_lower(text);
  for (std::size_t unit = kIntervalUnits.size(); unit-- > 0;) {
    if (lower.find(to_lower(kIntervalUnits[unit])) != std::string::npos) return unit;
  }
  fail(ErrorCode::kBadArguments, "{} is not a unit from nanosecond to year.", excerpt(text));
}

ExpressionPtr interval_of(const Call& call, std::size_t argument, std::uint8_t unit) {
  const DataType& given = call.type(argument);
  call.require(argument, given.is_number() || given.is_string(), "a whole number");
  DataType type = DataType(kInterval).or_null(given.nullable);
  type.scale = unit;
  const ExpressionPtr count =
      make_cast(call.arguments[argument], DataType(kInt64).or_null(given.nullable),
                CastMode::kExact, call.settings);
  return make_cast(count, type, CastMode::kExplicit, call.settings);
}

ExpressionPtr to_interval(Call& call) { return interval_of(call, 0, unit_within(call.name)); }

template <int kSign>
ExpressionPtr add_units(Call& call) {
  call.arguments[1] = interval_of(call, 1, unit_within(call.name));
  return add_interval(call, kSign);
}

template <int kSign>
ExpressionPtr date_add(Call& call) {
  if (call.size() == 3) {
    const std::string& word = call.constant_string(0);
    const std::uint8_t unit = unit_within(word);
    call.require(0, word.size() <= kIntervalUnits[unit].size() + 1,
                 "a unit from nanosecond to year");
    call.arguments = {call.arguments[2], interval_of(call, 1, unit)};
  }
  call.require(1, call.type(1).is_interval(), "an interval");
  return add_interval(call, kSign);
}

std::int64_t month_number(std::int64_t day) {
  const CivilDate date = to_civil(day);
  return std::int64_t{date.year} * 12 + date.month - 1;
}

std::int64_t first_day_of(std::int64_t month) {
  return to_days({static_cast<int>(month / 12), static_cast<int>(month % 12) + 1, 1});
}

/// A day past the end of the new month becomes its last.
std::int64_t moved_day(std::int64_t day, const Length& length, Int128 count) {
  if (length.days != 0)
    return static_cast<std::int64_t>(
        std::clamp<Int128>(day + count * length.days, kFirstDay - 2, kLastDay + 2));
  const auto month = static_cast<std::int64_t>(
      std::clamp<Int128>(month_number(day) + count * length.months, 0, 10'001 * 12));
  return std::min(first_day_of(month) + to_civil(day).day, first_day_of(month + 1)) - 1;
}

/// Gives the stored values `ticks` as a `type`.
void give_ticks(std::span<const Int128> ticks, const DataType& type, const KernelInput& input,
                Column& out) {
  const auto [least, greatest] = temporal_range(type);
  dispatch_integer(type.physical(), [&]<typename T>() {
    T* values = out.overwrite<T>(input.rows);
    for (std::size_t row = 0; row < input.rows; ++row) {
      values[row] = static_cast<T>(std::clamp<Int128>(ticks[row], least, greatest));
      if (values[row] != ticks[row] && !input.is_unwanted(row))
        throw RowError({ErrorCode::kOutOfRange,
                        "The result is outside the years that " + type.name() + " holds."},
                       row);
    }
  });
}

/// If summer time skips `local`, the moment when the clocks jump.
Seconds first_moment_from(Seconds local, TimeZone& zone) {
  Seconds time = zone.to_unix(local);
  while (zone.to_local(time) < local) time += 60;
  return time;
}

/// Makes the first argument a time with at least the digits of `unit`, and gives its ticks in that.
Int128 widen_for(const Length& unit, Call& call) {
  const DataType given = call.type(0);
  call.require(0, given.is_time(), "a time");
  const int digits = std::max<int>(given.scale, unit.digits);
  call.convert(0, DataType::date_time64(digits, given.time_zone));
  return kPowersOfTen[digits - unit.digits];
}

/// Computes the ticks of a time from its own and from a count, which is the second argument.
template <typename Compute>
ExpressionPtr from_ticks(Call& call, bool keeps_order, Compute compute) {
  const DataType type = call.type(0).plain();
  Kernel kernel = [=](const KernelInput& input, Column& out) {
    Buffer<Int128> ticks(input.rows);
    for (std::size_t row = 0; row < input.rows; ++row)
      ticks[row] = compute(input.arguments[0].as<std::int64_t>()[row],
                           input.arguments[1].as<std::int64_t>()[row]);
    give_ticks(ticks, type, input, out);
  };
  return call.computed_by(type, {.kernel = std::move(kernel),
                                 .argument_count = 2,
                                 .may_fail = true,
                                 .keeps_order = keeps_order});
}

ExpressionPtr to_start_of_interval(Call& call) {
  const Clock shared(call, 0, 2);
  const auto* count = std::get_if<std::int64_t>(&call.arguments[1]->value);
  call.require(1,
               call.type(1).is_interval() && count != nullptr && *count > 0 && *count < INT32_MAX,
               "a constant interval above 0");
  const Length unit = kLengths[call.type(1).scale];
  if (unit.digits != 0) {
    if (call.type(0).is_time())
      call.convert(0, DataType::date_time64(call.type(0).scale, shared.zone_name()));
    const auto step = static_cast<std::int64_t>(*count * widen_for(unit, call));
    return from_ticks(call, true, [step](std::int64_t ticks, std::int64_t) {
      return Int128{floor_divide(ticks, step)} * step;
    });
  }
  if (unit.seconds != 0) call.require(0, call.type(0).is_time(), "a time");
  DataType type = call.type(0).plain();
  if (type.is_time()) type.time_zone = shared.zone_name();
  const std::int64_t step = *count * (unit.seconds + unit.days + unit.months);

  Kernel kernel = [=](const KernelInput& input, Column& out) {
    Clock clock = shared;
    BatchOfSeconds local;
    clock.read_local(input.arguments[0], local);
    Buffer<Int128> ticks(input.rows);
    const auto round = [step](std::int64_t value, std::int64_t origin = 0) {
      return floor_divide(value - origin, step) * step + origin;
    };
    for (std::size_t row = 0; row < input.rows; ++row) {
      const std::int64_t day = day_of(local[row]);
      const auto start_of = [&](std::int64_t first) {
        return type.is_date() ? first : clock.zone().start_of_day(first);
      };
      // As in ClickHouse: hours count from midnight, weeks from Monday, months from 1900, years
      // from 0.
      if (unit.seconds == 3600 && step > 3600) {
        ticks[row] = first_moment_from(day * kSecondsPerDay + round(second_of_day(local[row])),
                                       clock.zone());
      } else if (unit.seconds != 0) {
        const Seconds time = clock.unix_time(input.arguments[0], row);
        const bool is_from_midnight =
            unit.seconds == 3600 || (step % 60 != 0 && (local[row] - time) % 3600 != 0);
        ticks[row] = is_from_midnight ? time - second_of_day(local[row]) % step : round(time);
      } else if (unit.days != 0) {
        ticks[row] = start_of(round(day, unit.days == 1 ? 0 : 4));
      } else {
        ticks[row] = start_of(first_day_of(std::max<std::int64_t>(
            round(month_number(day), unit.months == 12 ? 0 : 1900 * 12), 0)));
      }
      ticks[row] *= kPowersOfTen[type.scale];
    }
    give_ticks(ticks, type, input, out);
  };
  return call.computed_by(type, {.kernel = std::move(kernel),
                                 .argument_count = 1,
                                 .may_fail = true,
                                 .keeps_order = shared.keeps_order()});
}

constexpr std::string_view kSame = "The same with that unit.";

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"toIntervalSecond", 1, 1, to_interval, "INTERVAL n SECOND, to add to a date or a time."},
    {"toIntervalMinute", 1, 1, to_interval, kSame},
    {"toIntervalHour", 1, 1, to_interval, kSame},
    {"toIntervalDay", 1, 1, to_interval, kSame},
    {"toIntervalWeek", 1, 1, to_interval, kSame},
    {"toIntervalMonth", 1, 1, to_interval, kSame},
    {"toIntervalQuarter", 1, 1, to_interval, kSame},
    {"toIntervalYear", 1, 1, to_interval, kSame},
    {"toIntervalMillisecond", 1, 1, to_interval, kSame},
    {"toIntervalMicrosecond", 1, 1, to_interval, kSame},
    {"toIntervalNanosecond", 1, 1, to_interval, kSame},
    {"addSeconds", 2, 2, add_units<1>, "t + INTERVAL n SECOND."},
    {"addMinutes", 2, 2, add_units<1>, kSame},
    {"addHours", 2, 2, add_units<1>, kSame},
    {"addDays", 2, 2, add_units<1>, kSame},
    {"addWeeks", 2, 2, add_units<1>, kSame},
    {"addMonths", 2, 2, add_units<1>, kSame},
    {"addQuarters", 2, 2, add_units<1>, kSame},
    {"addYears", 2, 2, add_units<1>, kSame},
    {"addMilliseconds", 2, 2, add_units<1>, kSame},
    {"addMicroseconds", 2, 2, add_units<1>, kSame},
    {"addNanoseconds", 2, 2, add_units<1>, kSame},
    {"subtractSeconds", 2, 2, add_units<-1>, "t - INTERVAL n SECOND."},
    {"subtractMinutes", 2, 2, add_units<-1>, kSame},
    {"subtractHours", 2, 2, add_units<-1>, kSame},
    {"subtractDays", 2, 2, add_units<-1>, kSame},
    {"subtractWeeks", 2, 2, add_units<-1>, kSame},
    {"subtractMonths", 2, 2, add_units<-1>, kSame},
    {"subtractQuarters", 2, 2, add_units<-1>, kSame},
    {"subtractYears", 2, 2, add_units<-1>, kSame},
    {"subtractMilliseconds", 2, 2, add_units<-1>, kSame},
    {"subtractMicroseconds", 2, 2, add_units<-1>, kSame},
    {"subtractNanoseconds", 2, 2, add_units<-1>, kSame},
    {"dateAdd date_add", 2, 3, date_add<1>, "dateAdd('day', n, t) or dateAdd(t, interval)."},
    {"dateSub date_sub", 2, 3, date_add<-1>, "The same backwards."},
    {"addDate", 2, 2, date_add<1>, "t + interval."},
    {"subDate", 2, 2, date_add<-1>, "t - interval."},
    {"toStartOfInterval", 2, 3, to_start_of_interval,
     "toStartOfInterval(t, INTERVAL 10 MINUTE[, zone]): rounds down."},
});

}  // namespace

ExpressionPtr add_interval(Call& call, int sign) {
  if (call.type(0).is_string())
    call.arguments[0] =
        call.other("toDateTime64", {call.arguments[0], make_literal(std::uint64_t{3})});
  const Length unit = kLengths[call.type(1).scale];
  if (unit.digits != 0) {
    const Int128 step = sign * widen_for(unit, call);
    call.name = sign > 0 ? "plus" : "minus";
    return from_ticks(call, false, [step](std::int64_t ticks, std::int64_t count) {
      return ticks + count * step;
    });
  }
  if (unit.seconds != 0 && call.type(0).is_date())
    call.convert(0, call.type(0).id == kDate ? kDateTime : DataType::date_time64(3, ""));
  const DataType type = call.type(0).plain();
  Kernel kernel = [=, shared = Clock(call, 0, kAnyNumber)](const KernelInput& input, Column& out) {
    Clock clock = shared;
    BatchOfSeconds local;
    if (unit.seconds == 0) clock.read_local(input.arguments[0], local);
    Buffer<Int128> ticks(input.rows);
    dispatch_integer(type.physical(), [&]<typename T>() {
      std::copy_n(input.arguments[0].as<T>(), input.rows, ticks.begin());
    });
    for (std::size_t row = 0; row < input.rows; ++row) {
      const Int128 count = Int128{input.arguments[1].as<std::int64_t>()[row]} * sign;
      if (unit.seconds != 0) {
        ticks[row] += count * unit.seconds * kPowersOfTen[type.scale];
        continue;
      }
      // Days and months keep the time on the clock, also when summer time starts or ends.
      const std::int64_t day = moved_day(day_of(local[row]), unit, count);
      ticks[row] =
          type.is_date()
              ? day
              : ticks[row] +
                    Int128{clock.zone().to_unix(day * kSecondsPerDay + second_of_day(local[row])) -
                           clock.unix_time(input.arguments[0], row)} *
                        kPowersOfTen[type.scale];
    }
    give_ticks(ticks, type, input, out);
  };
  call.name = sign > 0 ? "plus" : "minus";
  return call.computed_by(type, {.kernel = std::move(kernel), .may_fail = true});
}

FunctionFamily interval_functions() { return {"Intervals", kDefinitions}; }

}  // namespace tallystick
