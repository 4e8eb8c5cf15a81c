#include "base/shared_resources.h"

#include <sched.h>
#include "base/error.h"
#include "base/query_context.h"

namespace tallystick {

std::size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

std::shared_ptr<void> SharedResources::admit() {
  const Clock::time_point arrival = Clock::now();
  latest_arrival_ = arrival;
  const auto wake_first = [this] {
    if (!queue_.empty()) queue_.front().notify_one();
  };
  std::unique_lock lock(mutex_);
  if (running_ + queue_.size() >= limits_.running + limits_.waiting)
    fail(ErrorCode::kTooManyQueries,
         "Too many queries: {} are running and {} are waiting. Try again later.", running_,
         queue_.size());
  const auto place = queue_.emplace(queue_.end());
  const auto has_turn = [&] { return place == queue_.begin() && running_ < limits_.running; };
  try {
    while (!place->wait_for(lock, std::chrono::milliseconds(50), has_turn)) {
      lock.unlock();
      check_cancelled();
      if (Clock::now() - arrival > std::chrono::seconds(limits_.wait_seconds))
        fail(ErrorCode::kTooManyQueries,
             "Too many queries: this one has waited {} s behind the {} that may run at once. Try "
             "again later.",
             limits_.wait_seconds, limits_.running);
      lock.lock();
    }
  } catch (...) {
    lock.lock();
    queue_.erase(place);
    wake_first();
    throw;
  }
  queue_.erase(place);
  ++running_;
  wake_first();
  lock.unlock();
  return {this, [this, wake_first](void*) {
            const std::scoped_lock own(mutex_);
            --running_;
            wake_first();
          }};
}

}  // namespace tallystick
