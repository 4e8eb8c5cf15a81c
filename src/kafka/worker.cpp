#include "kafka/worker.h"

#include <condition_variable>

#include "catalog/consumer_board.h"

namespace tallystick::kafka {
namespace {

Settings settings_for(const Host& host, const Options& options) {
  constexpr std::uint64_t kMostMemory = std::uint64_t{1} << 30;
  const std::uint64_t of_query = host.settings.max_memory_usage;
  Settings settings = options.parsing;
  settings.max_threads = host.settings.max_threads;
  settings.max_memory_usage = std::min(
      {kMostMemory, MemoryBudget::default_limit() / 4, of_query > 0 ? of_query : kMostMemory});
  settings.tmp_path = host.settings.tmp_path;
  settings.use_read_ahead = host.settings.use_read_ahead;
  return settings;
}

}  // namespace

void rest(std::chrono::milliseconds time, const std::stop_token& stop) {
  std::mutex own;
  std::unique_lock lock(own);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
}

void report(const Host& host, const Definition& table, std::size_t worker,
            const std::optional<Error>& error) {
  ConsumerBoard& board = host.catalog.consumers();
  const bool is_new = board.set_error(table.id, worker, error ? error->what() : "");
  if (!error) return;
  ++board.errors;
  if (is_new) host.log(table.name.text(), *error);
}

Worker::Worker(const Host& host, DefinitionPtr table, const Options& options, std::size_t number,
               const std::stop_token& stop)
    : host_(host),
      table_(std::move(table)),
      options_(options),
      number_(number),
      stop_(stop),
      canceller_(stop, [this] { monitor_.cancelled = true; }),
      query_(settings_for(host, options), monitor_),
      scope_(query_) {}

void Worker::repeat(const std::function<void()>& step) {
  constexpr std::chrono::milliseconds kFirstWait(250);
  constexpr int kMostDoublings = 4;
  while (!stop_.stop_requested()) {
    try {
      step();
    } catch (const std::exception& thrown) {
      report(as_error(thrown));
      rest(kFirstWait * (1 << failures_));
      failures_ = std::min(failures_ + 1, kMostDoublings);
    }
  }
}

void Worker::report(const std::optional<Error>& error) {
  if (!error) failures_ = 0;
  const DefinitionPtr table = error ? present_definition() : table_;
  if (table && !stop_.stop_requested()) kafka::report(host_, *table, number_, error);
}

void Worker::remark(const Error& error) const {
  if (const DefinitionPtr table = present_definition()) host_.log(table->name.text(), error);
}

void Worker::remark_dead_letters() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_remark_) return;
  next_remark_ = now + std::chrono::minutes(1);
  remark({ErrorCode::kCannotParseInput, "Bad messages have gone to system.dead_letter_queue."});
}

/// Null if it has been dropped, which is about to end the work.
DefinitionPtr Worker::present_definition() const {
  for (const SnapshotPtr snapshot = host_.catalog.snapshot();
       const auto& [name, table] : snapshot->tables) {
    if (table->about->id == table_->id) return table->about;
  }
  return nullptr;
}

}  // namespace tallystick::kafka
