#include "tables/merger.h"

#include <sys/resource.h>
#include <unistd.h>
#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>
#include "tables/expiry.h"
#include "tables/merges.h"

namespace tallystick {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kMomentBytes = 4 << 20;
constexpr std::uint64_t kSmallBytes = 8 << 20;
constexpr std::uint64_t kLargeBytes = std::uint64_t{4} << 30;
constexpr std::uint64_t kMostMemory = std::uint64_t{1} << 30;
/// With this, it gets about a tenth of a core that a query wants too.
constexpr int kNiceness = 10;

}  // namespace

Merger::Merger(Catalog& catalog, FileSystem& files, const Settings& settings)
    : catalog_(catalog),
      files_(files),
      settings_{.max_threads = 1,
                .max_memory_usage = std::min(
                    {kMostMemory, MemoryBudget::default_limit() / 4,
                     settings.max_memory_usage > 0 ? settings.max_memory_usage : kMostMemory}),
                .tmp_path = settings.tmp_path} {}

void Merger::wake() {
  const std::scoped_lock lock(mutex_);
  if (wakings_++ == 0) {
    for (const bool is_large : {false, true})
      threads_.emplace_back([this, is_large] { work(is_large); });
  }
  woken_.notify_all();
}

void Merger::stop() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
    for (QueryMonitor* monitor : running_) monitor->cancelled = true;
    woken_.notify_all();
  }
  threads_.clear();
  is_stopping_ = false;
}

void Merger::finish() {
  stop();
  const Clock::time_point end = Clock::now() + 1s;
  while (wakings_ > 0 && !catalog_.folder().path.empty() && Clock::now() < end &&
         merge_once(kMomentBytes)) {
  }
}

void Merger::work(bool is_large) {
  if (is_large) setpriority(PRIO_PROCESS, gettid(), kNiceness);
  Clock::time_point next_expiry = Clock::now() + 1min;
  std::uint64_t round = 0;
  for (std::unique_lock lock(mutex_); !is_stopping_;) {
    const std::uint64_t seen = wakings_;
    lock.unlock();
    if (is_large && Clock::now() >= next_expiry) {
      expire(round++);
      next_expiry = Clock::now() + 1min;
    }
    const bool was_held = !catalog_.board().held_back().empty();
    const bool has_worked = merge_once(is_large ? kLargeBytes : kSmallBytes);
    lock.lock();
    if (has_worked) continue;
    woken_.wait_for(lock, was_held ? 1s : 10s, [&] { return is_stopping_ || wakings_ != seen; });
    // A stream of inserts should not have it look at all parts after each.
    woken_.wait_for(lock, is_large ? 500ms : 20ms, [&] { return is_stopping_; });
  }
}

bool Merger::merge_once(std::uint64_t most_bytes) {
  MergeBoard& board = catalog_.board();
  const std::set<std::uint64_t> held = board.held_back();
  std::set<PartPtr> taken;
  for (const auto& merge : board.merges()) taken.insert(merge->parts.begin(), merge->parts.end());
  // The table with the most parts comes first.
  std::vector<TablePtr> tables;
  {
    const SnapshotPtr snapshot = catalog_.snapshot();
    const std::scoped_lock lock(mutex_);
    std::erase_if(resting_, [](const auto& rest) { return rest.second < Clock::now(); });
    for (const auto& [name, table] : snapshot->tables) {
      if (!resting_.contains(table->about->id)) tables.push_back(table);
    }
  }
  std::ranges::sort(tables, std::greater(),
                    [](const TablePtr& table) { return table->parts.size(); });
  for (const TablePtr& table : tables) {
    const auto merge = std::make_shared<MergeBoard::Merge>();
    merge->table = table->about;
    // With many partitions, none may ever have enough for the widest.
    const bool is_held = held.contains(table->about->id) && table->parts.size() < 2 * kWidestMerge;
    merge->parts = choose_merge(*table, most_bytes, taken, is_held ? kWidestMerge : 1);
    const MergeBoard::Claim claim = merge->parts.empty() ? nullptr : catalog_.claim(merge);
    if (!claim) continue;
    attempt(*table->about, merge->monitor,
            [&](BindContext& context) { merge_parts(*table, merge->parts, context); });
    return true;
  }
  return false;
}

/// Deleting the rows of a plain table is cheap. All else rewrites rows, and comes once an hour.
void Merger::expire(std::uint64_t round) {
  const SnapshotPtr snapshot = catalog_.snapshot();
  for (const auto& [name, table] : snapshot->tables) {
    const Definition& about = *table->about;
    const bool is_cheap =
        !about.merges_rows() && about.position_of(kRolledId) == about.columns.size();
    if (about.expiries.empty() || (!is_cheap && round % 60 != 0) ||
        !catalog_.board().is_free(about.id))
      continue;
    QueryMonitor monitor;
    attempt(about, monitor, [&](BindContext& context) {
      if (!has_expired_rows(table, context)) return;
      ReservedTable reserved(about, context);
      expire_rows(reserved);
    });
  }
}

void Merger::attempt(const Definition& table, QueryMonitor& monitor,
                     const std::function<void(BindContext&)>& job) {
  {
    const std::scoped_lock lock(mutex_);
    if (is_stopping_) return;
    running_.insert(&monitor);
  }
  std::string failure;
  try {
    QueryContext query(settings_, monitor);
    const QueryScope scope(query);
    Catalog none(files_);
    VisibleTables tables(catalog_, none);
    const sql::Statement statement;
    BindContext context{query, files_, tables, nullptr, &statement};
    job(context);
  } catch (const std::exception& error) {
    if (!monitor.cancelled) failure = error.what();
  }
  catalog_.board().set_last_error(table.id, failure);
  const std::scoped_lock lock(mutex_);
  running_.erase(&monitor);
  if (!failure.empty()) resting_[table.id] = Clock::now() + 10s;
}

}  // namespace tallystick
