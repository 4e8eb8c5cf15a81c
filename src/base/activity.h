#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>
#include "base/error.h"
#include "base/query_context.h"

namespace tallystick {

/// The statements that are running, the latest that have ended, and their totals. Any thread may
/// use it.
class Activity {
 public:
  static constexpr std::size_t kMostRecords = 10'000;
  static constexpr std::size_t kLongestText = 4096;  ///< Of a statement or an error in a record.
  static constexpr std::size_t kMostSamples = 900;

  struct Record {
    std::string id;
    std::string user;
    std::string address;
    std::string database;
    std::string_view kind;
    std::string text;  ///< Without secrets.
    std::chrono::system_clock::time_point start = std::chrono::system_clock::now();
    double seconds = 0;
    Amounts amounts;
    bool is_waiting = false;
    bool is_cancelled = false;
    std::optional<Error> error;
  };

  struct Totals {
    std::uint64_t statements = 0;
    std::uint64_t failures = 0;
    std::uint64_t inserts = 0;
    std::uint64_t running = 0;
    std::uint64_t waiting = 0;
    Amounts amounts;
  };

  struct Sample {
    std::chrono::system_clock::time_point time;
    std::vector<double> values;
  };

  /// `log` hears of each statement that ends.
  explicit Activity(std::function<void(const Record&)> log = {}) : log_(std::move(log)) {}

  /// Lists a statement as running while `work` does. Throws if one with its id is.
  void track(Record record, QueryContext& context, const std::function<void()>& work);
  /// False if it is not running.
  bool cancel(const std::string& id);
  void cancel_all();

  [[nodiscard]] std::vector<Record> running() const;
  [[nodiscard]] std::vector<Record> ended() const;
  [[nodiscard]] Totals totals() const;

  /// Of the metrics, for their history.
  void add_sample(std::vector<double> values);
  [[nodiscard]] std::vector<Sample> samples() const;

 private:
  struct Running {
    Record record;
    QueryContext& context;

    [[nodiscard]] Record now() const;
  };

  void end(const std::string& id, std::optional<Error> error);

  std::function<void(const Record&)> log_;
  mutable std::mutex mutex_;
  std::map<std::string, Running> running_;
  std::deque<Record> ended_;
  std::deque<Sample> samples_;
  Totals totals_;
};

/// A random UUID.
[[nodiscard]] std::string new_query_id();

}  // namespace tallystick
