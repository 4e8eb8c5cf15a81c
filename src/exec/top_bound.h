#pragma once

#include <mutex>
#include <optional>

#include "exec/row_order.h"
#include "functions/expression.h"

namespace tallystick {

/// How good the first key of a row must be for it to be among the top rows of a sort. Threads
/// share it, and it only ever gets stricter.
class TopBound {
 public:
  /// As sort_prefixes() gives it for the last of enough rows.
  void tighten(UInt128 prefix) {
    const std::scoped_lock lock(mutex_);
    worst_ = std::min(worst_, prefix);
  }
  [[nodiscard]] UInt128 worst() const {
    const std::scoped_lock lock(mutex_);
    return worst_;
  }

 private:
  mutable std::mutex mutex_;
  UInt128 worst_ = ~UInt128{0};
};

/// A condition that is true while `value` is good enough.
[[nodiscard]] ExpressionPtr within_bound(const ExpressionPtr& value, SortColumn order,
                                         std::shared_ptr<const TopBound> bound);

}  // namespace tallystick
