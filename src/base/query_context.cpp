#include "base/query_context.h"

#include <sched.h>

#include <algorithm>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/error.h"

namespace tallystick {
namespace {

/// A small budget is better spent on fewer threads, each of which needs room for pages and batches.
constexpr std::size_t kLeastBytesPerThread = 24 << 20;

thread_local QueryContext* current_context = nullptr;

std::size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

QueryContext::QueryContext(Settings settings, QueryMonitor& monitor)
    : settings_(std::move(settings)),
      monitor_(monitor),
      budget_(settings_.max_memory_usage != 0 ? settings_.max_memory_usage
                                              : MemoryBudget::default_limit()),
      thread_count_(std::clamp<std::size_t>(
          budget_.limit() / kLeastBytesPerThread, 1,
          settings_.max_threads != 0 ? settings_.max_threads : usable_cores())),
      start_(std::chrono::steady_clock::now()) {}

void QueryContext::check_cancelled() const {
  if (monitor_.cancelled.load(std::memory_order_relaxed)) {
    fail(ErrorCode::kCancelled, "The query was cancelled.");
  }
  const std::chrono::duration<double> limit(settings_.max_execution_time);
  if (limit.count() > 0 && std::chrono::steady_clock::now() - start_ > limit) {
    fail(ErrorCode::kTimeoutExceeded, "The query ran longer than max_execution_time, {} s.",
         limit.count());
  }
}

void QueryContext::run_tasks(std::size_t task_count,
                             const std::function<bool(std::size_t, std::size_t)>& work) {
  std::atomic<std::size_t> next_task = 0;
  std::atomic<bool> stopped = false;
  std::mutex error_mutex;
  std::exception_ptr error;
  std::size_t failed_task = task_count;

  const auto run_worker = [&](std::size_t worker) {
    const QueryScope scope(*this);
    while (!stopped) {
      const std::size_t task = next_task++;
      if (task >= task_count) return;
      try {
        if (!work(worker, task)) stopped = true;
        check_cancelled();
      } catch (...) {
        stopped = true;
        const std::scoped_lock lock(error_mutex);
        if (task < failed_task) {
          failed_task = task;
          error = std::current_exception();
        }
      }
    }
  };
  {
    std::vector<std::jthread> threads;
    for (std::size_t worker = 1; worker < std::min(thread_count_, task_count); ++worker) {
      threads.emplace_back(run_worker, worker);
    }
    run_worker(0);
  }
  if (error) std::rethrow_exception(error);
}

QueryScope::QueryScope(QueryContext& context)
    : outer_(std::exchange(current_context, &context)), budget_(context.budget()) {}

QueryScope::~QueryScope() { current_context = outer_; }

void check_cancelled() {
  if (current_context != nullptr) current_context->check_cancelled();
}

void count_bytes_read(std::uint64_t bytes) {
  if (current_context != nullptr) current_context->monitor().bytes_read += bytes;
}

}  // namespace tallystick
