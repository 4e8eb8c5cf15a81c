#pragma once

#include <mutex>
#include <set>

#include "exec/pipeline.h"

namespace tallystick {

/// What is known of one key of a join's held rows, by which the scan of the other side can prune.
class HeldKeys {
 public:
  /// Threads may call it at once. The key is no float.
  void add(const Vector& keys);

  /// After all rows: a condition that `value` must meet to equal one of them.
  [[nodiscard]] ExpressionPtr condition_on(const ExpressionPtr& value,
                                           const Settings& settings) const;

 private:
  std::mutex mutex_;
  std::size_t rows_ = 0;
  std::set<Value>
      known_;  ///< All keys while they are few, and after that the least and the greatest.
};

/// Passes all rows on, and notes their column at `position`.
[[nodiscard]] std::shared_ptr<Stage> make_key_noter(std::shared_ptr<HeldKeys> keys,
                                                    std::size_t position);

}  // namespace tallystick
