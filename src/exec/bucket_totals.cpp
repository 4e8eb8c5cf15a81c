#include "exec/bucket_totals.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace tallystick {
namespace {

std::size_t chosen_count(std::uint64_t top) { return std::max<std::size_t>(512, 8 * top); }

}  // namespace

void BucketTotals::add(const BucketTotals& other) {
  std::ranges::transform(totals_, other.totals_, totals_.begin(), std::plus());
}

std::size_t BucketTotals::filled() const { return kCount - std::ranges::count(totals_, 0.0); }

bool BucketTotals::ends_well(std::uint64_t top) const {
  return ranked(top - 1) - mean() > ranked(chosen_count(top));
}

Buffer<std::uint8_t> BucketTotals::choose(std::uint64_t top) const {
  Buffer<std::uint8_t> is_chosen(kCount);
  std::ranges::transform(totals_, is_chosen.begin(),
                         [least = ranked(chosen_count(top))](double own) { return own > least; });
  return is_chosen;
}

double BucketTotals::bound_without(std::span<const std::uint8_t> is_chosen) const {
  // Far more than totals of doubles can lose by rounding.
  constexpr double kMargin = 1.001;
  double bound = 0;
  for (std::size_t i = 0; i < kCount; ++i)
    bound = std::max(bound, is_chosen[i] != 0 ? 0 : totals_[i]);
  return bound * kMargin;
}

bool BucketTotals::stands_out(std::uint64_t top, double times_the_mean) const {
  const double least = times_the_mean * mean();
  return std::cmp_greater_equal(
      std::ranges::count_if(totals_, [=](double total) { return total > least; }), top);
}

double BucketTotals::mean() const { return std::reduce(totals_.begin(), totals_.end()) / kCount; }

double BucketTotals::ranked(std::size_t fuller_ones) const {
  Buffer<double> order;
  order.append(totals_);
  std::ranges::nth_element(order, order.begin() + fuller_ones, std::greater());
  return order[fuller_ones];
}

}  // namespace tallystick
