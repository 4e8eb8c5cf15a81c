#include "aggregates/hyper_log_log.h"

#include <array>
#include <cmath>
#include <numbers>

namespace tallystick {

// The estimator of Ertl, "New cardinality estimation algorithms for HyperLogLog sketches" (2017),
// which needs no table of biases. Its correction for full ranks matters only near 2^64 values.
double HyperLogLog::estimate() const {
  const auto size = static_cast<double>(ranks_.size());
  std::array<double, 65> counts{};
  for (const std::uint8_t rank : ranks_) ++counts[rank];
  if (counts[0] == size) return 0;
  double total = 0;
  for (std::size_t rank = counts.size() - 1; rank > 0; --rank) total = (total + counts[rank]) / 2;
  double power = counts[0] / size;
  double sigma = power;
  for (int step = 0; step < 64 && power > 0; ++step) {
    power *= power;
    sigma += std::ldexp(power, step);
  }
  return size * size / (2 * std::numbers::ln2 * (total + size * sigma));
}

}  // namespace tallystick
