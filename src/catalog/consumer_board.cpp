#include "catalog/consumer_board.h"

#include <fmt/format.h>
#include <unistd.h>
#include <array>
#include <random>
#include <utility>

namespace tallystick {

const std::string& ConsumerBoard::id() const {
  const std::scoped_lock lock(mutex_);
  if (id_.empty()) {
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    id_ = fmt::format("{}-{}-{:08x}", host.data(), getpid(), std::random_device()());
  }
  return id_;
}

void ConsumerBoard::set_gauges(std::uint64_t table, std::map<TopicPartition, Gauge> gauges) {
  const std::scoped_lock lock(mutex_);
  entries_[table].gauges = std::move(gauges);
}

bool ConsumerBoard::set_error(std::uint64_t table, std::size_t worker, const std::string& error) {
  const std::scoped_lock lock(mutex_);
  return std::exchange(entries_[table].errors[worker], error) != error;
}

void ConsumerBoard::forget(std::uint64_t table) {
  const std::scoped_lock lock(mutex_);
  entries_.erase(table);
}

ConsumerReport ConsumerBoard::report(std::uint64_t table) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(table);
  if (found == entries_.end()) return {};
  ConsumerReport report{found->second.gauges};
  for (const auto& [worker, error] : found->second.errors) {
    if (report.error.find(error) == std::string::npos)
      report.error += (report.error.empty() ? "" : " ") + error;
  }
  return report;
}

}  // namespace tallystick
