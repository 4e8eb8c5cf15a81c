#include "aggregates/distribution.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>

#include "base/query_context.h"

namespace tallystick {

void Distribution::add(const Bucket& bucket, bool is_sketch) {
  if (bucket.weight == 0) return;
  buckets_.push_back(bucket);
  if (buckets_.size() > kLeastLoose + 2 * sorted_) settle(is_sketch);
}

std::span<const Distribution::Bucket> Distribution::settle(bool is_sketch) {
  if (loose_keys_.size() + buckets_.size() > kLeastLoose) check_cancelled();
  const auto merge_tail = [&] {
    std::ranges::inplace_merge(buckets_, buckets_.begin() + static_cast<std::ptrdiff_t>(sorted_),
                               {}, &Bucket::least);
    sorted_ = buckets_.size();
  };
  std::ranges::sort(std::span(buckets_).subspan(sorted_), {}, &Bucket::least);
  merge_tail();
  if (loose_keys_.size() < 64) {
    std::ranges::sort(loose_keys_);
  } else {
    hwy::VQSort(loose_keys_.data(), loose_keys_.size(), hwy::SortAscending());
  }
  for (const std::int64_t key : loose_keys_) {
    if (buckets_.size() == sorted_ || (buckets_.back().least ^ key) >> ignored_bits_ != 0)
      buckets_.push_back({key, key, 0});
    buckets_.back().greatest = key;
    ++buckets_.back().weight;
  }
  loose_keys_.clear();
  merge_tail();
  for (join_buckets(); is_sketch && buckets_.size() > kMostBuckets; join_buckets()) ++ignored_bits_;
  return buckets_;
}

void Distribution::join_buckets() {
  sorted_ = 0;
  for (const Bucket& bucket : buckets_) {
    if (sorted_ == 0 || (buckets_[sorted_ - 1].least ^ bucket.least) >> ignored_bits_ != 0) {
      buckets_[sorted_++] = bucket;
      continue;
    }
    Bucket& joined = buckets_[sorted_ - 1];
    joined.greatest = std::max(joined.greatest, bucket.greatest);
    if (__builtin_add_overflow(joined.weight, bucket.weight, &joined.weight))
      fail(ErrorCode::kOutOfRange, "The total weight does not fit UInt64.");
  }
  buckets_.resize(sorted_);
}

void Distribution::write(StateWriter& out, bool is_sketch) {
  settle(is_sketch);
  out.natural(ignored_bits_);
  out.natural(buckets_.size());
  Int128 before = 0;
  for (const Bucket& bucket : buckets_) {
    out.whole(bucket.least - std::exchange(before, bucket.least));
    if (ignored_bits_ > 0) out.natural(Int128{bucket.greatest} - bucket.least);
    out.natural(bucket.weight);
  }
}

void Distribution::read(StateReader& in, bool is_sketch) {
  const auto ignored_bits = static_cast<int>(in.natural(is_sketch ? 52 : 0));
  ignored_bits_ = std::max(ignored_bits_, ignored_bits);
  Int128 least = 0;
  for (std::size_t left = in.count(); left > 0; --left) {
    StateReader::require(!__builtin_add_overflow(least, in.whole(), &least) &&
                         fits<std::int64_t>(least));
    const Int128 greatest = least + (ignored_bits > 0 ? in.natural() : 0);
    StateReader::require((least ^ greatest) >> ignored_bits == 0);
    add({static_cast<std::int64_t>(least), static_cast<std::int64_t>(greatest), in.natural()},
        is_sketch);
  }
}

}  // namespace tallystick
