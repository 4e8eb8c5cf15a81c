#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include "elastic/json.h"
#include "elastic/targets.h"

namespace tallystick::elastic {

/// Some indices at one moment, kept for later requests: a point in time, or a scroll.
struct Cursor {
  VisibleTables tables;
  std::vector<Target> targets;
  std::int64_t now = 0;

  // Of a scroll:
  Json search;  ///< Null for a point in time.
  std::uint64_t total = 0;
  bool is_sorted = false;
  bool has_read_all = false;
  std::size_t next_read = 0;  ///< How many hits to read when there is no page left in `ahead`.
  std::deque<std::string> ahead;
  std::vector<Value> last;  ///< The sort values of the last hit that has been read.
};

/// Each belongs to the user who made it. Any thread may use it.
class Cursors {
 public:
  static constexpr std::size_t kMost = 500;

  /// Returns its id. `keep_alive` is a time such as "5m".
  [[nodiscard]] std::string open(Cursor cursor, const std::string& user,
                                 const std::string& keep_alive);
  /// Throws if it has ended. A scroll is nobody else's while the result lives. An empty
  /// `keep_alive` stays as it was.
  [[nodiscard]] std::shared_ptr<Cursor> take(const std::string& id, const std::string& user,
                                             const std::string& keep_alive, bool is_scroll);
  /// "_all" stands for all of this user and kind. Returns the ids that it has closed.
  std::vector<std::string> close(const std::string& id, const std::string& user, bool is_scroll);
  /// Ends those whose time is up, so that the parts which only they have kept can go.
  void sweep();

 private:
  using Clock = std::chrono::steady_clock;
  struct Entry {
    std::shared_ptr<Cursor> cursor;
    std::string user;
    bool is_scroll;
    std::chrono::milliseconds life;
    Clock::time_point used;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace tallystick::elastic
