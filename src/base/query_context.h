#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "base/memory_budget.h"
#include "base/settings.h"

namespace tallystick {

/// What a running statement shares with whoever started it. Any thread may use it at any time.
struct QueryMonitor {
  std::atomic<bool> cancelled = false;
  std::atomic<std::uint64_t> rows_read = 0;
  std::atomic<std::uint64_t> bytes_read = 0;
  std::atomic<std::uint64_t> splits_done = 0;
  std::atomic<std::uint64_t> splits_total = 0;
  /// Hears of what the user should know, though the statement goes on. Set it before that starts.
  std::function<void(std::string_view)> warn = [](std::string_view) {};
};

/// The settings, memory, threads and clock of one statement.
class QueryContext {
 public:
  QueryContext(Settings settings, QueryMonitor& monitor);

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] QueryMonitor& monitor() const { return monitor_; }
  [[nodiscard]] MemoryBudget& budget() { return budget_; }
  [[nodiscard]] std::size_t thread_count() const { return thread_count_; }

  /// Throws if the statement is cancelled or out of time.
  void check_cancelled() const;

  /// Runs `work(worker, task)` for each task below `task_count`, on up to thread_count() workers.
  /// Tasks start in order, so one may wait for an earlier one. None starts after `work` has
  /// returned false or thrown. The error of the earliest task is the one thrown here.
  void run_tasks(std::size_t task_count, const std::function<bool(std::size_t, std::size_t)>& work);

 private:
  Settings settings_;
  QueryMonitor& monitor_;
  MemoryBudget budget_;
  std::size_t thread_count_;
  std::chrono::steady_clock::time_point start_;
};

/// Makes this thread work for a statement: what it allocates counts against that statement's
/// budget, and check_cancelled() asks that statement.
class QueryScope {
 public:
  explicit QueryScope(QueryContext& context);
  QueryScope(const QueryScope&) = delete;
  QueryScope& operator=(const QueryScope&) = delete;
  ~QueryScope();

 private:
  QueryContext* outer_;
  BudgetScope budget_;
};

/// Throws if this thread's statement is cancelled or out of time. Every long loop calls it.
void check_cancelled();

/// Adds to the progress of this thread's statement.
void count_bytes_read(std::uint64_t bytes);

}  // namespace tallystick
