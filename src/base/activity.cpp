#include "base/activity.h"

#include <fmt/format.h>
#include <random>
#include "base/text.h"

namespace tallystick {
namespace {

void add(const Amounts& amounts, Amounts& total) {
  for (const auto member : {&Amounts::rows_read, &Amounts::bytes_read, &Amounts::rows_written,
                            &Amounts::bytes_written, &Amounts::read_wait_nanoseconds})
    total.*member += amounts.*member;
}

}  // namespace

Activity::Record Activity::Running::now() const {
  Record latest = record;
  latest.seconds = context.seconds();
  latest.amounts = context.monitor().amounts();
  latest.amounts.peak_memory = context.budget().peak();
  latest.is_waiting = context.is_waiting();
  latest.is_cancelled = context.monitor().cancelled;
  return latest;
}

void Activity::track(Record record, QueryContext& context, const std::function<void()>& work) {
  const std::string id = record.id;
  {
    const std::scoped_lock lock(mutex_);
    if (!running_.emplace(id, Running{std::move(record), context}).second)
      fail(ErrorCode::kQueryIdInUse, "A query with the id {} is running.", excerpt(id));
  }
  try {
    work();
  } catch (const std::exception& thrown) {
    const Error error = as_error(thrown);
    end(id, Error(error.code(), std::string(error.what()).substr(0, kLongestText)));
    throw;
  }
  end(id, std::nullopt);
}

void Activity::end(const std::string& id, std::optional<Error> error) {
  std::unique_lock lock(mutex_);
  Record record = running_.extract(id).mapped().now();
  record.error = std::move(error);
  ++totals_.statements;
  totals_.failures += record.error ? 1 : 0;
  totals_.inserts += record.kind == "Insert" && !record.error ? 1 : 0;
  add(record.amounts, totals_.amounts);
  if (ended_.size() == kMostRecords) ended_.pop_front();
  ended_.push_back(record);
  lock.unlock();
  if (log_) log_(record);
}

bool Activity::cancel(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const auto found = running_.find(id);
  if (found != running_.end()) found->second.context.monitor().cancelled = true;
  return found != running_.end();
}

void Activity::cancel_all() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [id, one] : running_) one.context.monitor().cancelled = true;
}

std::vector<Activity::Record> Activity::running() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Record> records;
  records.reserve(running_.size());
  for (const auto& [id, one] : running_) records.push_back(one.now());
  return records;
}

std::vector<Activity::Record> Activity::ended() const {
  const std::scoped_lock lock(mutex_);
  return {ended_.begin(), ended_.end()};
}

Activity::Totals Activity::totals() const {
  const std::scoped_lock lock(mutex_);
  Totals totals = totals_;
  for (const auto& [id, one] : running_) {
    ++(one.context.is_waiting() ? totals.waiting : totals.running);
    add(one.context.monitor().amounts(), totals.amounts);
  }
  return totals;
}

void Activity::add_sample(std::vector<double> values) {
  const std::scoped_lock lock(mutex_);
  if (samples_.size() == kMostSamples) samples_.pop_front();
  samples_.push_back({std::chrono::system_clock::now(), std::move(values)});
}

std::vector<Activity::Sample> Activity::samples() const {
  const std::scoped_lock lock(mutex_);
  return {samples_.begin(), samples_.end()};
}

std::string new_query_id() {
  thread_local std::mt19937_64 random = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device()};
    return std::mt19937_64(seed);
  }();
  const std::uint64_t high = random();
  const std::uint64_t low = random();
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}", high >> 32, (high >> 16) & 0xffff,
                     high & 0xfff, (low >> 50) | 0x8000, low & 0xffffffffffff);
}

}  // namespace tallystick
