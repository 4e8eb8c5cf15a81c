#pragma once

#include <bit>
#include <span>

#include <algorithm>
#include <cstdint>
#include "base/budget_containers.h"

namespace tallystick {

/// Estimates the number of distinct hashes, with a standard error of 1.04 / sqrt(2^precision).
class HyperLogLog {
 public:
  /// With no room, until one with a precision is assigned.
  HyperLogLog() = default;
  explicit HyperLogLog(int precision) : ranks_(std::size_t{1} << precision) {}

  void add(std::uint64_t hash) {
    const int precision = std::countr_zero(ranks_.size());
    std::uint8_t& rank = ranks_[hash >> (64 - precision)];
    rank = std::max<int>(
        rank, std::countl_zero(hash << precision | std::uint64_t{1} << (precision - 1)) + 1);
  }

  [[nodiscard]] double estimate() const;

  /// The union of two has the greater of each. None is above 65 less the precision.
  [[nodiscard]] std::span<std::uint8_t> ranks() { return ranks_; }

 private:
  BudgetVector<std::uint8_t> ranks_;
};

}  // namespace tallystick
