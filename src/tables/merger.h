#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <vector>
#include "catalog/catalog.h"

namespace tallystick {

struct BindContext;

/// Merges parts and applies TTL in the background. Small merges have a thread of their own, so that
/// they never wait for a large one. That has a thread which gives way to queries.
class Merger {
 public:
  /// Its work takes no more memory than `settings` allow a query, and spills where they say.
  Merger(Catalog& catalog, FileSystem& files, const Settings& settings);
  Merger(const Merger&) = delete;
  Merger& operator=(const Merger&) = delete;
  ~Merger() { stop(); }

  /// Says that there may be work. Nothing runs before the first call.
  void wake();
  /// Cancels what is running. If it was ever woken, it then makes the merges that take only a
  /// moment, so that a table which only short processes write stays in few parts.
  void finish();

 private:
  using Clock = std::chrono::steady_clock;

  void stop();
  void work(bool is_large);
  bool merge_once(std::uint64_t most_bytes);
  void expire(std::uint64_t round);
  void attempt(const Definition& table, QueryMonitor& monitor,
               const std::function<void(BindContext&)>& job);

  Catalog& catalog_;
  FileSystem& files_;
  Settings settings_;

  std::mutex mutex_;
  std::condition_variable woken_;
  std::uint64_t wakings_ = 0;
  bool is_stopping_ = false;
  std::set<QueryMonitor*> running_;
  std::map<std::uint64_t, Clock::time_point>
      resting_;  ///< Tables whose work has failed, and until when.
  std::vector<std::jthread> threads_;
};

}  // namespace tallystick
