#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include "column/time_zone.h"

namespace tallystick {

/// Cuts time into buckets that start at local times, as Elasticsearch's date_histogram does. Times
/// are milliseconds since 1970, in the years 1 to 9999. Each thread uses a copy of its own.
class TimeBuckets {
 public:
  /// `interval` is a unit from "second" to "year", or a fixed length such as "90000ms". All
  /// buckets are moved by `offset`. Throws if one is not valid.
  TimeBuckets(std::string_view interval, const std::string& zone, std::int64_t offset = 0);

  [[nodiscard]] std::int64_t start_of(std::int64_t time) {
    return (is_even_ ? round_down(time - offset_) : local_start_of(time - offset_)) + offset_;
  }
  /// The start of the bucket after the one at `start`.
  [[nodiscard]] std::int64_t after(std::int64_t start);
  /// The usual one.
  [[nodiscard]] std::int64_t length() const { return length_; }
  /// 0 unless the unit is a month, a quarter or a year.
  [[nodiscard]] int months() const { return months_; }

 private:
  /// A division of integers would take several times as long.
  [[nodiscard]] std::int64_t round_down(std::int64_t time) const {
    const std::int64_t near =
        static_cast<std::int64_t>(static_cast<double>(time) * inverse_) * length_;
    return near + (time - near >= length_ ? length_ : 0) - (near > time ? length_ : 0);
  }
  [[nodiscard]] std::int64_t local_start_of(std::int64_t time);
  [[nodiscard]] std::int64_t first_day_of(std::int64_t day) const;
  [[nodiscard]] std::int64_t zone_offset(std::int64_t time);

  TimeZone zone_;
  std::int64_t offset_;
  std::int64_t length_ = 0;
  double inverse_ = 0;
  int months_ = 0;
  bool is_fixed_ = false;
  bool is_even_ = false;
  std::int64_t last_day_ = INT64_MIN;
  std::int64_t last_start_ = 0;
};

}  // namespace tallystick
