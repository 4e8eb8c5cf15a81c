#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tallystick {

/// How to read a date such as 03/04/2024, whose year comes last.
enum class DateOrder : std::uint8_t { kUnknown, kDayFirst, kMonthFirst };

/// A date, with a time of day or without, as it was written.
struct WrittenTime {
  std::int64_t day = 0;  ///< Since 1970-01-01.
  std::int64_t second = 0;
  std::int64_t nanosecond = 0;
  int fraction_digits = 0;
  bool has_time = false;
  bool is_real_day = true;  ///< False for 30 February, which `day` holds as a day in March.
  std::optional<int> utc_offset;
};

/// Reads 2024-03-05, 2024/3/5, 5 Mar 2024, March 5, 2024, 05-Mar-2024 and, given an order,
/// 05/03/2024 or 5.3.2024. A time may follow, with AM or PM, a fraction, and Z or an offset.
[[nodiscard]] std::optional<WrittenTime> parse_written_time(std::string_view text, DateOrder order);

}  // namespace tallystick
