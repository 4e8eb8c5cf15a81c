#pragma once

#include <functional>
#include <span>

#include "aggregates/state_bytes.h"
#include "base/budget_containers.h"

namespace tallystick {

/// Order keys with their weights, either exact or as a sketch.
///
/// The sketch is for the keys of doubles. It ignores as few of their last bits as leave at most
/// kMostBuckets distinct ones, so what it holds does not depend on the order of the rows or on how
/// they were split. If the values touch b powers of two, counting each sign apart, a bucket is
/// narrower than b / 4096 of its values.
class Distribution {
 public:
  static constexpr std::size_t kMostBuckets = 8192;

  struct Bucket {
    std::int64_t least;
    std::int64_t greatest;
    std::uint64_t weight;
  };

  void add(std::int64_t key, bool is_sketch) {
    loose_keys_.push_back(key);
    if (loose_keys_.size() > std::max(kLeastLoose, 2 * sorted_)) [[unlikely]]
      settle(is_sketch);
  }
  void add(const Bucket& bucket, bool is_sketch);

  void write(StateWriter& out, bool is_sketch);
  void read(StateReader& in, bool is_sketch);

  /// In rising order.
  std::span<const Bucket> settle(bool is_sketch);

 private:
  static constexpr std::size_t kLeastLoose = 1024;

  void join_buckets();

  BudgetVector<std::int64_t> loose_keys_;
  BudgetVector<Bucket> buckets_;
  std::size_t sorted_ = 0;  ///< The buckets after these are loose.
  int ignored_bits_ = 0;
};

}  // namespace tallystick
