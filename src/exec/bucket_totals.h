#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/buffer.h"

namespace tallystick {

/// The sizes of some rows' values, added up by a hash of their keys. No group has a greater count
/// or sum than its bucket, so a top list needs only the rows of the fullest buckets.
class BucketTotals {
 public:
  static constexpr int kBits = 16;
  static constexpr std::size_t kCount = 1 << kBits;

  BucketTotals() { totals_.assign(kCount, 0); }

  [[nodiscard]] double* data() { return totals_.data(); }
  void add(const BucketTotals& other);
  [[nodiscard]] std::size_t filled() const;

  // `top` is how many groups are wanted.

  /// Of the first rows: whether more stands out than even groups would by chance.
  [[nodiscard]] bool starts_well(std::uint64_t top) const { return stands_out(top, 24); }
  /// Of more of them: whether there is still hope.
  [[nodiscard]] bool goes_on_well(std::uint64_t top) const { return stands_out(top, 3); }
  /// Of all: whether the groups of choose() are likely to exceed the other buckets.
  [[nodiscard]] bool ends_well(std::uint64_t top) const;

  /// A flag for each bucket, which is set for the fullest.
  [[nodiscard]] Buffer<std::uint8_t> choose(std::uint64_t top) const;
  /// What no group exceeds whose bucket is not flagged.
  [[nodiscard]] double bound_without(std::span<const std::uint8_t> is_chosen) const;

 private:
  [[nodiscard]] bool stands_out(std::uint64_t top, double times_the_mean) const;
  [[nodiscard]] double mean() const;
  [[nodiscard]] double ranked(std::size_t fuller_ones) const;

  Buffer<double> totals_;
};

}  // namespace tallystick
