#include "column/time_zone.h"

#include <absl/time/civil_time.h>
#include <absl/time/time.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "column/calendar.h"

namespace tallystick {

struct TimeZone::Rules {
  absl::TimeZone zone;
};

TimeZone::TimeZone(const std::string& name) {
  // The library would take a path too, and open it.
  const bool is_name = !name.starts_with('/') && std::ranges::all_of(name, [](char c) {
    return is_letter(c) || is_digit(c) || c == '/' || c == '_' || c == '+' || c == '-' || c == ':';
  });
  absl::TimeZone zone;
  if (name.empty()) {
    zone = absl::LocalTimeZone();
  } else if (!is_name || !absl::LoadTimeZone(name, &zone)) {
    fail(ErrorCode::kBadArguments, "Unknown time zone {}. Use a name such as 'Europe/Paris'.",
         excerpt(name));
  }
  rules_ = std::make_shared<const Rules>(Rules{zone});
}

TimeZone::TimeZone(const DataType& type, const Settings& settings)
    : TimeZone(type.time_zone.empty() ? settings.session_timezone : type.time_zone) {}

void TimeZone::check(const std::string& name) { [[maybe_unused]] const TimeZone zone(name); }

std::string TimeZone::local_name() {
  // That is the value of TZ, or else a link to the zone's file, which Abseil too reads only once.
  std::string name = absl::LocalTimeZone().name();
  if (name.starts_with('/')) {
    thread_local std::pair<std::string, std::string> link;
    if (std::error_code error; link.first != name)
      link = {name, std::filesystem::weakly_canonical(name, error)};
    name = link.second;
  }
  constexpr std::string_view kFolder = "zoneinfo/";
  return name.find(kFolder) != std::string::npos ? name.substr(name.find(kFolder) + kFolder.size())
                                                 : name;
}

void TimeZone::look_up(std::int64_t unix_time) {
  const absl::TimeZone& zone = rules_->zone;
  const absl::Time time = absl::FromUnixSeconds(unix_time);
  offset_ = zone.At(time).offset;
  absl::TimeZone::CivilTransition change;
  const auto moment = [&] { return absl::ToUnixSeconds(zone.At(change.to).trans); };
  const bool has_earlier = zone.PrevTransition(time + absl::Seconds(1), &change);
  from_ = has_earlier ? moment() : INT64_MIN;
  if (zone.NextTransition(time, &change)) {
    until_ = moment();
  } else if (has_earlier && unix_time - from_ > 0 &&
             from_ > to_days({2100, 1, 1}) * kSecondsPerDay) {
    // Centuries ahead the library still applies summer time, but lists no more changes.
    from_ = until_ = unix_time;
  } else {
    until_ = INT64_MAX;
  }
}

std::int64_t TimeZone::to_unix(std::int64_t local_time) {
  const std::int64_t guess = local_time - offset_;
  if (guess - kSecondsPerDay >= from_ && guess + kSecondsPerDay < until_) return guess;
  const absl::TimeZone::TimeInfo info = rules_->zone.At(absl::CivilSecond(1970) + local_time);
  const std::int64_t unix_time = absl::ToUnixSeconds(std::min(info.pre, info.post));
  look_up(unix_time);
  return unix_time;
}

bool TimeZone::is_orderly() const {
  absl::TimeZone::CivilTransition change;
  // From 2037 on, each year repeats the one before.
  for (absl::Time time = absl::UnixEpoch();
       rules_->zone.NextTransition(time, &change) && change.to.year() < 2040;
       time = rules_->zone.At(change.to).trans) {
    if (change.to < change.from &&
        (change.from - change.to > 3600 || change.from.minute() != 0 || change.from.second() != 0))
      return false;
  }
  return true;
}

std::int64_t TimeZone::start_of_day(std::int64_t day) {
  const std::int64_t unix_time = to_unix(day * kSecondsPerDay);
  return to_local(unix_time) < day * kSecondsPerDay ? until_ : unix_time;
}

}  // namespace tallystick
