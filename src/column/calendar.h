#pragma once

#include <chrono>
#include <cstdint>
#include <utility>

#include "base/numbers.h"
#include "column/data_type.h"

namespace tallystick {

inline constexpr std::int64_t kSecondsPerDay = 86400;

struct CivilDate {
  int year;
  int month;
  int day;
};

/// Days since 1970-01-01. A day past the end of its month runs on into the next.
[[nodiscard]] constexpr std::int64_t to_days(CivilDate date) {
  using namespace std::chrono;
  const sys_days first = year(date.year) / date.month / 1;
  return first.time_since_epoch().count() + date.day - 1;
}

/// Dates and times lie in the years 1 to 9999.
inline constexpr std::int64_t kFirstDay = to_days({1, 1, 1});
inline constexpr std::int64_t kLastDay = to_days({9999, 12, 31});

[[nodiscard]] constexpr CivilDate to_civil(std::int64_t day_number) {
  using namespace std::chrono;
  const year_month_day date{sys_days(days(day_number))};
  return {static_cast<int>(date.year()), static_cast<int>(static_cast<unsigned>(date.month())),
          static_cast<int>(static_cast<unsigned>(date.day()))};
}

/// Monday is 1 and Sunday is 7.
[[nodiscard]] constexpr int day_of_week(std::int64_t day_number) {
  return static_cast<int>(day_number + 3 - floor_divide(day_number + 3, 7) * 7) + 1;
}

/// The least and the greatest stored value of a date or time type.
[[nodiscard]] inline std::pair<std::int64_t, std::int64_t> temporal_range(const DataType& type) {
  if (type.id == TypeId::kDate) return {0, UINT16_MAX};
  if (type.id == TypeId::kDate32) return {kFirstDay, kLastDay};
  if (type.id == TypeId::kDateTime) return {0, UINT32_MAX};
  const Int128 ticks_per_day = Int128{kSecondsPerDay} * kPowersOfTen[type.scale];
  return {
      static_cast<std::int64_t>(std::max<Int128>(kFirstDay * ticks_per_day, INT64_MIN)),
      static_cast<std::int64_t>(std::min<Int128>((kLastDay + 1) * ticks_per_day - 1, INT64_MAX))};
}

}  // namespace tallystick
