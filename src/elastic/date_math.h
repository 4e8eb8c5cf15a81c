#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include "elastic/date_format.h"
#include "elastic/json.h"

namespace tallystick::elastic {

/// Stands for `now` in what outlasts its request, and so cannot use that.
inline constexpr std::int64_t kNoNow = INT64_MIN;

/// In milliseconds since 1970.
[[nodiscard]] std::int64_t time_now();

/// The engine's name for the `time_zone` of a request, which may be an offset. Empty is UTC.
[[nodiscard]] std::string zone_named(const std::string& text);

/// The milliseconds of "90m", "-6h" and the like.
[[nodiscard]] std::int64_t duration_of(std::string_view text);

/// The name that TimeBuckets has for "1M", "month" and the like. Empty if it is no such unit.
[[nodiscard]] std::string_view calendar_unit(std::string_view text);

/// Reads a date, "now-1d/d" or "2024-01-01||+1M". With `rounds_up`, what is rounded or left out
/// gives its last millisecond.
[[nodiscard]] std::int64_t date_of(const Json& json, const DateFormat& format,
                                   const std::string& zone, std::int64_t now,
                                   bool rounds_up = false);

}  // namespace tallystick::elastic
