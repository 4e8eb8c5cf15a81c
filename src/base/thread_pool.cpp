#include "base/thread_pool.h"

#include <chrono>
#include <system_error>
#include <utility>

namespace tallystick {

ThreadPool::~ThreadPool() {
  const std::scoped_lock lock(mutex_);
  is_ending_ = true;
  changed_.notify_all();
}

bool ThreadPool::start(std::function<void()> job) {
  Threads to_join;
  const std::scoped_lock lock(mutex_);
  to_join.swap(ended_);
  if (idle_ <= jobs_.size()) {
    const auto place = threads_.emplace(threads_.end());
    try {
      *place = std::jthread([this, place] { work(place); });
    } catch (const std::system_error&) {
      threads_.erase(place);
      return false;
    }
    ++idle_;
  }
  jobs_.push_back(std::move(job));
  changed_.notify_one();
  return true;
}

void ThreadPool::work(Threads::iterator own) {
  constexpr std::chrono::seconds kLongestIdle(10);
  std::unique_lock lock(mutex_);
  while (changed_.wait_for(lock, kLongestIdle, [&] { return is_ending_ || !jobs_.empty(); }) &&
         !jobs_.empty()) {
    std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    --idle_;
    lock.unlock();
    std::exchange(job, nullptr)();
    lock.lock();
    ++idle_;
  }
  --idle_;
  if (!is_ending_) ended_.splice(ended_.end(), threads_, own);
}

}  // namespace tallystick
