#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include "base/memory_budget.h"
#include "base/thread_pool.h"

namespace tallystick {

[[nodiscard]] std::size_t usable_cores();

/// The threads and the memory that a server's statements share, and the queue for them.
///
/// Those that have lasted a while get equal shares of both. A short one takes what it needs, and
/// the others step aside for it.
class SharedResources {
 public:
  using Clock = std::chrono::steady_clock;

  struct Limits {
    std::uint64_t running = 100;
    std::uint64_t waiting = 1000;
    std::uint64_t wait_seconds = 30;
    std::uint64_t memory = MemoryBudget::default_limit();
  };

  explicit SharedResources(const Limits& limits)
      : limits_(limits), memory_(limits.memory, nullptr, true) {}

  /// Waits until this thread's statement may run, which it may while the result lives. First come,
  /// first served. Throws if the queue is full or the wait is too long.
  [[nodiscard]] std::shared_ptr<void> admit();

  [[nodiscard]] ThreadPool& threads() { return threads_; }
  [[nodiscard]] MemoryBudget& memory() { return memory_; }

  /// Twice the cores, since a thread may be waiting for its disk or its client.
  [[nodiscard]] std::size_t most_threads() const { return 2 * cores_; }
  /// Of one statement. The rest is left for short ones.
  [[nodiscard]] std::size_t most_memory() const { return limits_.memory / 8 * 7; }

  void count_lasting(int change) { lasting_ += change; }
  /// The part of `whole` that one statement should keep to now.
  [[nodiscard]] std::size_t share_of(std::size_t whole) const {
    return std::max<std::size_t>(1, whole / std::max(1, lasting_.load(std::memory_order_relaxed)));
  }
  [[nodiscard]] Clock::time_point latest_arrival() const {
    return latest_arrival_.load(std::memory_order_relaxed);
  }

 private:
  Limits limits_;
  std::size_t cores_ = usable_cores();
  MemoryBudget memory_;
  std::atomic<int> lasting_ = 0;
  std::atomic<Clock::time_point> latest_arrival_{};

  std::mutex mutex_;
  std::size_t running_ = 0;
  std::list<std::condition_variable> queue_;

  ThreadPool threads_;
};

}  // namespace tallystick
