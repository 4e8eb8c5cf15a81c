#pragma once

#include <cmath>
#include <string>
#include "elastic/level.h"

namespace tallystick::elastic {

/// What a pipeline makes of a null, and of an empty bucket.
enum class Gaps : std::uint8_t { kSkip, kZeros, kKeep };

[[nodiscard]] inline Gaps gaps_of(Options& options) {
  return static_cast<Gaps>(options.choice("gap_policy", {"skip", "insert_zeros", "keep_values"}));
}

/// A path's numbers, with NaN for a gap that is not filled.
[[nodiscard]] inline NumberOf with_gaps(Level& level, const std::string& path, Gaps gaps) {
  return [&level, gaps, number = level.number(path),
          is_count = path.ends_with("_count")](BucketId bucket) -> std::optional<double> {
    const std::optional value = number(bucket);
    if (!value ||
        (std::isfinite(*value) && (level.counts[bucket] > 0 || is_count || gaps == Gaps::kKeep)))
      return value;
    return gaps == Gaps::kZeros ? 0 : NAN;
  };
}

}  // namespace tallystick::elastic
