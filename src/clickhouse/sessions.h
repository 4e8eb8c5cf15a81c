#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include "engine/session.h"

namespace tallystick {

/// The sessions that clients have named. Each user has names of their own. Any thread may use it.
class Sessions {
 public:
  static constexpr std::size_t kMostSessions = 100'000;
  static constexpr std::chrono::seconds kLongestTimeout{3600};

  struct Wish {
    std::string user;
    std::string id;  ///< Empty for one that lasts only as long as it is held.
    std::chrono::seconds timeout{60};
    bool must_exist = false;
  };

  Sessions(Database& database, Settings settings)
      : database_(database), settings_(std::move(settings)) {}

  /// Nobody else gets it while the result lives, and its idle time starts after that.
  [[nodiscard]] std::shared_ptr<Session> take(const Wish& wish);
  /// Ends those that have been idle for their timeout.
  void sweep();

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    std::unique_ptr<Session> session;
    bool is_taken = false;
    Clock::time_point expiry;
  };

  [[nodiscard]] std::unique_ptr<Session> make(const std::string& user) const;

  Database& database_;
  Settings settings_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, Entry> entries_;
};

}  // namespace tallystick
