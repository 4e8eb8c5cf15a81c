#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

namespace tallystick {

/// Starts each job at once, on a thread that has nothing to do or else on a new one. So a job may
/// wait for anything, and it is the callers who bound their number. Idle threads end by themselves.
class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  /// Waits for the jobs.
  ~ThreadPool();

  /// False if the system has no thread to give. `job` must not throw.
  [[nodiscard]] bool start(std::function<void()> job);

 private:
  using Threads = std::list<std::jthread>;

  void work(Threads::iterator own);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> jobs_;
  std::size_t idle_ = 0;
  bool is_ending_ = false;
  Threads ended_;
  Threads threads_;
};

}  // namespace tallystick
