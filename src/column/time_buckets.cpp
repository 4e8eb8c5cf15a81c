#include "column/time_buckets.h"

#include <algorithm>
#include <array>
#include <charconv>
#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "column/calendar.h"

namespace tallystick {
namespace {

constexpr std::int64_t kDay = kSecondsPerDay * 1000;
constexpr std::int64_t kLongest = (kLastDay - kFirstDay) * kDay;

struct Unit {
  std::string_view name;
  std::int64_t length;
  int months = 0;
};

constexpr auto kUnits = std::to_array<Unit>({{"second", 1000},
                                             {"minute", 60'000},
                                             {"hour", 3'600'000},
                                             {"day", kDay},
                                             {"week", 7 * kDay},
                                             {"month", 30 * kDay, 1},
                                             {"quarter", 91 * kDay, 3},
                                             {"year", 365 * kDay, 12}});

/// The least time after `low` for which `holds`, as it does for `high`.
template <typename Test>
std::int64_t first_time(std::int64_t low, std::int64_t high, Test holds) {
  while (high - low > 1) {
    const std::int64_t middle = low + (high - low) / 2;
    (holds(middle) ? high : low) = middle;
  }
  return high;
}

}  // namespace

TimeBuckets::TimeBuckets(std::string_view interval, const std::string& zone, std::int64_t offset)
    : zone_(zone), offset_(offset) {
  const auto* unit = std::ranges::find(kUnits, interval, &Unit::name);
  is_fixed_ = unit == kUnits.end();
  if (!is_fixed_) {
    length_ = unit->length;
    months_ = unit->months;
  } else if (std::string_view(std::from_chars(interval.begin(), interval.end(), length_).ptr,
                              interval.end()) != "ms") {
    length_ = 0;
  }
  if (length_ <= 0 || length_ > kLongest || offset < -kLongest || offset > kLongest)
    fail(ErrorCode::kBadArguments,
         "The interval {} must be a unit from 'second' to 'year', or a length such as '500ms'. It "
         "and the offset must be under 10,000 years.",
         excerpt(interval));
  inverse_ = 1 / static_cast<double>(length_);
  is_even_ = zone == "UTC" && (is_fixed_ || length_ <= kDay);
}

std::int64_t TimeBuckets::zone_offset(std::int64_t time) {
  const std::int64_t second = floor_divide(time, 1000);
  return (zone_.to_local(second) - second) * 1000;
}

std::int64_t TimeBuckets::first_day_of(std::int64_t day) const {
  if (months_ == 0) return length_ == kDay ? day : day - day_of_week(day) + 1;
  const CivilDate date = to_civil(day);
  return to_days({date.year, (date.month - 1) / months_ * months_ + 1, 1});
}

std::int64_t TimeBuckets::local_start_of(std::int64_t time) {
  const std::int64_t offset = zone_offset(time);
  if (!is_fixed_ && length_ >= kDay) {
    const std::int64_t day = floor_divide(time + offset, kDay);
    if (day != last_day_) last_start_ = zone_.start_of_day(first_day_of(day)) * 1000;
    last_day_ = day;
    return last_start_;
  }
  const std::int64_t local = round_down(time + offset);
  if (zone_offset(local - offset) == offset) return local - offset;
  // The clocks have changed since. A bucket whose start they have skipped starts then.
  const std::int64_t change =
      first_time(local - offset, time, [&](std::int64_t at) { return zone_offset(at) == offset; });
  return is_fixed_ && local >= change + zone_offset(change - 1) ? change
                                                                : local_start_of(change - 1);
}

std::int64_t TimeBuckets::after(std::int64_t start) {
  const std::int64_t guess = start + length_;
  if (is_even_ || (start_of(guess) == guess && start_of(guess - 1) == start)) return guess;
  return first_time(start, guess + length_ + 2 * kDay,
                    [&](std::int64_t at) { return start_of(at) > start; });
}

}  // namespace tallystick
