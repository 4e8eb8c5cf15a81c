#include "elastic/date_math.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include "base/numbers.h"
#include "base/text.h"
#include "column/calendar.h"
#include "column/time_buckets.h"

namespace tallystick::elastic {
namespace {

using Names = std::pair<std::string_view, std::string_view>;

constexpr auto kUnits = std::to_array<Names>({{"1s", "second"},
                                              {"1m", "minute"},
                                              {"1h", "hour"},
                                              {"1H", "hour"},
                                              {"1d", "day"},
                                              {"1w", "week"},
                                              {"1M", "month"},
                                              {"1q", "quarter"},
                                              {"1y", "year"}});

std::int64_t moved(std::int64_t time, std::int64_t count, const TimeBuckets& unit, TimeZone& zone) {
  if (unit.length() < kSecondsPerDay * 1000) return time + count * unit.length();
  const std::int64_t second = floor_divide(time, 1000);
  std::int64_t local = zone.to_local(second);
  if (unit.months() == 0) {
    local += count * unit.length() / 1000;
  } else {
    const std::int64_t day = floor_divide(local, kSecondsPerDay);
    const CivilDate date = to_civil(day);
    const auto month = static_cast<int>(std::clamp<std::int64_t>(
        date.year * 12 + date.month - 1 + count * unit.months(), 0, 130'000));
    const std::int64_t last = to_days({(month + 1) / 12, (month + 1) % 12 + 1, 1}) - 1;
    local +=
        (std::min(to_days({month / 12, month % 12 + 1, date.day}), last) - day) * kSecondsPerDay;
  }
  const std::int64_t start = zone.to_unix(local);
  return (start + local - zone.to_local(start) - second) * 1000 + time;
}

std::int64_t with_math(std::int64_t time, std::string_view math, const std::string& zone_name,
                       bool rounds_up) {
  constexpr std::size_t kLongest = 200;
  TimeZone zone(zone_name);
  for (std::string_view rest = math; !rest.empty();) {
    const char sign = rest[0];
    std::uint32_t count = 1;
    const auto [end, error] = std::from_chars(rest.begin() + 1, rest.end(), count);
    const std::string_view name =
        end != rest.end() && *end != 'q' ? calendar_unit(std::string{'1', *end}) : "";
    if (name.empty() || math.size() > kLongest || error == std::errc::result_out_of_range ||
        count > 200'000'000 || (sign == '/' ? count != 1 : sign != '+' && sign != '-'))
      malformed("{} is not valid date math.", marked(math));
    rest = {end + 1, rest.end()};
    TimeBuckets unit(name, zone_name);
    if (sign == '/') {
      time = rounds_up ? unit.after(unit.start_of(time)) - 1 : unit.start_of(time);
    } else {
      time = moved(time, sign == '-' ? -std::int64_t{count} : count, unit, zone);
    }
    if (const std::int64_t day = time / 1000 / kSecondsPerDay; day < kFirstDay || day > kLastDay)
      illegal("{} leads outside the years 1 to 9999.", marked(math));
  }
  return time;
}

}  // namespace

std::int64_t time_now() {
  using namespace std::chrono;
  return duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count();
}

std::string zone_named(const std::string& text) {
  if (text.empty() || text == "Z" || equal_ignoring_case(text, "UTC") || text == "Etc/UTC")
    return "UTC";
  const std::size_t start = text.starts_with("UTC") || text.starts_with("GMT") ? 3 : 0;
  if (const std::optional time = DateFormat("XXX").parse(text.substr(start))) {
    const std::int64_t minutes = std::abs(*time) / 60'000;
    return minutes == 0 ? "UTC"
                        : fmt::format("Fixed/UTC{}{:02}:{:02}:00", *time < 0 ? '+' : '-',
                                      minutes / 60, minutes % 60);
  }
  TimeZone::check(text);
  return text;
}

std::int64_t duration_of(std::string_view text) {
  constexpr auto kLengths = std::to_array<std::pair<std::string_view, std::int64_t>>(
      {{"ms", 1}, {"s", 1000}, {"m", 60'000}, {"h", 3'600'000}, {"d", kSecondsPerDay * 1000}});
  std::int32_t count = 0;
  const auto [end, error] =
      std::from_chars(text.begin() + (text.starts_with('+') ? 1 : 0), text.end(), count);
  for (const auto& [unit, length] : kLengths) {
    if (error == std::errc() && (std::string_view(end, text.end()) == unit || text == "0"))
      return count * length;
  }
  illegal("{} must be a whole number and one of the units ms, s, m, h and d.", marked(text));
}

std::string_view calendar_unit(std::string_view text) {
  const auto* found = std::ranges::find_if(
      kUnits, [&](const Names& unit) { return unit.first == text || unit.second == text; });
  return found != kUnits.end() ? found->second : "";
}

std::int64_t date_of(const Json& json, const DateFormat& format, const std::string& zone,
                     std::int64_t now, bool rounds_up) {
  const std::string text = text_of(json);
  if (text.starts_with("now") && now == kNoNow)
    illegal("A transform cannot use [now], since its groups would go stale.");
  if (text.starts_with("now")) return with_math(now, text.substr(3), zone, rounds_up);
  const std::size_t bars = text.find("||");
  TimeZone clock(zone);
  const std::optional time =
      json.is_number()
          ? format.parse_number(text, &clock, rounds_up)
          : format.parse(text.substr(0, bars), &clock, rounds_up && bars == std::string::npos);
  if (!time)
    refuse(400, "parse_exception", "failed to parse date field {} with format {}", marked(text),
           marked(format.text()));
  return bars == std::string::npos ? *time
                                   : with_math(*time, text.substr(bars + 2), zone, rounds_up);
}

}  // namespace tallystick::elastic
