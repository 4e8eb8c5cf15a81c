#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>
#include "base/query_context.h"
#include "catalog/table.h"

namespace tallystick {

/// Who is rewriting which parts, so that no work is done twice. Commits check that again. Any
/// thread may use it.
class MergeBoard {
 public:
  struct Merge {
    DefinitionPtr table;
    Parts parts;
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
    QueryMonitor monitor;
  };

  /// Ends when it is destroyed.
  using Claim = std::shared_ptr<void>;

  /// For a merge in the background. Null if its table is reserved or stopped, or a part is taken.
  [[nodiscard]] Claim claim(const std::shared_ptr<Merge>& merge);
  /// For a statement. It cancels the table's merges, and waits for them and for other statements.
  [[nodiscard]] Claim reserve(std::uint64_t table);

  /// 0 stands for all tables.
  void set_stopped(std::uint64_t table, bool is_stopped);
  [[nodiscard]] bool is_free(std::uint64_t table) const;
  /// Says that a writer of the table has a backlog. For a second it then gets only the widest
  /// merges, which rewrite a row least often.
  void hold_back(std::uint64_t table);
  [[nodiscard]] std::set<std::uint64_t> held_back();
  [[nodiscard]] std::vector<std::shared_ptr<const Merge>> merges() const;

  /// Of those that have ever been claimed.
  [[nodiscard]] std::uint64_t merge_count() const { return merge_count_; }

  /// Of the table's latest work in the background. Empty if that went well.
  void set_last_error(std::uint64_t table, std::string message);
  [[nodiscard]] std::string last_error(std::uint64_t table) const;

 private:
  [[nodiscard]] bool allows(std::uint64_t table) const {
    return !reserved_.contains(table) && !stopped_.contains(table) && !stopped_.contains(0);
  }
  bool cancel_merges(std::uint64_t table);

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::shared_ptr<Merge>> merges_;
  std::atomic<std::uint64_t> merge_count_ = 0;
  std::set<std::uint64_t> reserved_;
  std::set<std::uint64_t> stopped_;
  std::map<std::uint64_t, std::chrono::steady_clock::time_point> ends_of_holds_;
  std::map<std::uint64_t, std::string> errors_;
};

/// Waits until `is_ready`, or throws if this thread's statement is cancelled first.
template <typename Ready>
void wait_until(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
                Ready is_ready) {
  while (!changed.wait_for(lock, std::chrono::milliseconds(20), is_ready)) check_cancelled();
}

}  // namespace tallystick
