#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/settings.h"
#include "column/data_type.h"

namespace tallystick {

/// Converts between Unix time and local time, which is counted in seconds from 1970 as if it were
/// UTC. It remembers the last offset, so each thread uses a copy of its own.
class TimeZone {
 public:
  /// The machine's zone if `name` is empty. Throws if it is unknown.
  explicit TimeZone(const std::string& name);
  /// The zone in which values of `type` are shown.
  TimeZone(const DataType& type, const Settings& settings);
  static void check(const std::string& name);
  /// Of the machine's zone.
  [[nodiscard]] static std::string local_name();

  [[nodiscard]] std::int64_t to_local(std::int64_t unix_time) {
    if (unix_time < from_ || unix_time >= until_) [[unlikely]]
      look_up(unix_time);
    return unix_time + offset_;
  }
  /// A local time that happens twice is the earlier one.
  [[nodiscard]] std::int64_t to_unix(std::int64_t local_time);
  /// The first moment of a day, which is past midnight where summer time starts then.
  [[nodiscard]] std::int64_t start_of_day(std::int64_t day);

  /// Whether, from 1970 on, its clocks only ever go back on the hour and by an hour at most. A
  /// later
  /// moment then never has an earlier hour's start, or day.
  [[nodiscard]] bool is_orderly() const;

 private:
  struct Rules;
  void look_up(std::int64_t unix_time);

  std::shared_ptr<const Rules> rules_;
  std::int64_t from_ = 0;
  std::int64_t until_ = 0;
  std::int64_t offset_ = 0;
};

}  // namespace tallystick
