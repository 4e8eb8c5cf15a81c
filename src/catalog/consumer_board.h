#pragma once

#include <atomic>
#include <mutex>

#include "catalog/stream.h"

namespace tallystick {

/// How this process fares with its Kafka tables, which it can tell even while it cannot commit. Any
/// thread may use it.
class ConsumerBoard {
 public:
  /// Its name as a member, which no other process has or has had.
  [[nodiscard]] const std::string& id() const;

  void set_gauges(std::uint64_t table, std::map<TopicPartition, Gauge> gauges);
  /// Each `worker` has one error at a time, or none if that is empty. Returns whether it changes.
  bool set_error(std::uint64_t table, std::size_t worker, const std::string& error);
  void forget(std::uint64_t table);
  [[nodiscard]] ConsumerReport report(std::uint64_t table) const;

  // Since the start of the process.
  std::atomic<std::uint64_t> messages = 0;
  std::atomic<std::uint64_t> dead_letters = 0;
  std::atomic<std::uint64_t> errors = 0;

 private:
  struct Entry {
    std::map<TopicPartition, Gauge> gauges;
    std::map<std::size_t, std::string> errors;
  };

  mutable std::mutex mutex_;
  mutable std::string id_;
  std::map<std::uint64_t, Entry> entries_;
};

}  // namespace tallystick
