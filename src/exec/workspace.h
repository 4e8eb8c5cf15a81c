#pragma once

#include <algorithm>
#include <atomic>
#include <string>

#include "base/query_context.h"
#include "base/text.h"

namespace tallystick {

/// What one blocking stage may keep in memory, and how much it has had to write to disk.
class Workspace {
 public:
  /// `threshold` is the user's limit for the stage, or 0. It is shared with `sharers` - 1 others.
  ///
  /// A thread's tables may take its share, and its buffers as much again. Arrays that double
  /// overshoot by half as much and more, and two stages are alive at once, hence the eighth.
  Workspace(QueryContext& context, std::uint64_t threshold, std::size_t sharers)
      : context_(context),
        threshold_(threshold > 0 ? threshold : UINT64_MAX),
        sharers_(sharers * context.thread_count()) {}

  [[nodiscard]] QueryContext& context() const { return context_; }
  [[nodiscard]] const Settings& settings() const { return context_.settings(); }
  /// Of one thread, in bytes. It shrinks while other statements run.
  [[nodiscard]] std::size_t share() const {
    constexpr std::size_t kLeastShare = 1 << 20;
    return std::max(kLeastShare, std::min(context_.fair_memory() / 8, threshold_) / sharers_);
  }

  void count_spilled(std::uint64_t bytes) { spilled_bytes_ += bytes; }
  [[nodiscard]] std::string spill_remark() const {
    return "spilled " + readable_size(static_cast<double>(spilled_bytes_));
  }

 private:
  QueryContext& context_;
  std::size_t threshold_;
  std::size_t sharers_;
  std::atomic<std::uint64_t> spilled_bytes_ = 0;
};

}  // namespace tallystick
