// What the functions of dates and times share.

#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "column/calendar.h"
#include "column/time_zone.h"
#include "functions/function.h"

namespace tallystick {

using Seconds = std::int64_t;
using BatchOfSeconds = std::array<Seconds, kBatchRows>;

inline constexpr auto kMonths =
    std::to_array<std::string_view>({"January", "February", "March", "April", "May", "June", "July",
                                     "August", "September", "October", "November", "December"});
inline constexpr auto kDays = std::to_array<std::string_view>(
    {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"});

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
  /// Whether a greater argument never has an earlier day.
  [[nodiscard]] bool keeps_order() const { return type_.is_date() || zone_.is_orderly(); }

  Seconds unix_time(const Vector& times, std::size_t row) const {
    if (type_.id == TypeId::kDateTime) return times.as<std::uint32_t>()[row];
    return floor_divide(times.as<std::int64_t>()[row], kPowersOfTen[type_.scale]);
  }

  void read_local(const Vector& values, BatchOfSeconds& local) {
    for (std::size_t row = 0; row < values.size; ++row) {
      local[row] = type_.id == TypeId::kDate     ? values.as<std::uint16_t>()[row] * kSecondsPerDay
                   : type_.id == TypeId::kDate32 ? values.as<std::int32_t>()[row] * kSecondsPerDay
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

/// Of a date or time plus an interval, which `sign` may turn back.
[[nodiscard]] ExpressionPtr add_interval(Call& call, int sign);

}  // namespace tallystick
