#include "catalog/catalog.h"
#include "catalog/consumer_board.h"
#include "io/cached_s3.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace tallystick {

namespace {

/// Each session has a catalog of its own, and all must fit the machine together.
MemoryBudget& budget_of_memory_tables() {
  static MemoryBudget budget(MemoryBudget::default_limit());
  return budget;
}

}  // namespace

void fail_for_lost_lease() {
  fail(ErrorCode::kNetworkError,
       "The connection to the catalog was lost meanwhile, so nothing is done. Try again.");
}

Catalog::Catalog(FileSystem& files, const Location& location, const Settings& settings)
    : bucket_(location.has_remote_parts()
                  ? open_cached_s3(location.parts, location.cache_bytes, settings)
                  : RemotePlace()),
      own_shard_(location.shard > 0 ? std::optional<std::uint32_t>(location.shard - 1)
                                    : std::nullopt),
      folder_{bucket_.files ? *bucket_.files : files,
              bucket_.files ? bucket_.path : location.parts_folder(),
              MemoryBudget(budget_of_memory_tables())},
      consumers_(std::make_unique<ConsumerBoard>()),
      store_(location, folder_),
      snapshot_(std::make_shared<const Snapshot>()) {
  if (folder_.path.empty()) return;
  catch_up();
  // A short process should not have to list a bucket that it shares.
  if (store_.sharing() == nullptr || !bucket_.files) remove_strays(true);
  if (store_.sharing() != nullptr)
    housekeeper_ = std::jthread([this](const std::stop_token& stop) { keep_house(stop); });
}

Catalog::~Catalog() {
  if (!housekeeper_.joinable()) return;
  housekeeper_ = {};
  try {
    report(true);
  } catch (const std::exception&) {
    return;  // The others take it for dead in time.
  }
}

void Catalog::keep_house(const std::stop_token& stop) {
  constexpr std::chrono::seconds kPause(2);
  constexpr int kRoundsOfSweep = 1800;
  std::mutex own;
  std::unique_lock lock(own);
  std::condition_variable_any stopped;
  for (int round = 0;
       !stopped.wait_for(lock, stop, kPause, [&] { return stop.stop_requested(); });) {
    try {
      std::ignore = newest();
      report(false);
      if (round++ % kRoundsOfSweep == 0) remove_strays(false);
    } catch (const std::exception&) {
      continue;  // Statements meet the same fault, and say what it is.
    }
  }
}

void Catalog::report(bool leaves) {
  std::unique_lock lock(store_mutex_);
  const std::vector<std::string> unused = store_.sharing()->report(leaves);
  lock.unlock();
  for (const std::string& path : unused) {
    folder_.files.remove(path);
    if (!leaves) std::ignore = newest();  // A silent connection would lose its locks.
  }
}

void Catalog::remove_strays(bool is_opening) {
  const std::vector<FolderEntry> listed = folder_.files.list(folder_.path);
  std::unique_lock lock(store_mutex_);
  std::set<std::uint32_t> writers;
  if (Sharing* sharing = store_.sharing()) {
    writers = sharing->writers();
    if (is_opening) writers.erase(folder_.writer);
    catch_up();
  }
  const std::vector<std::string> strays = store_.strays(listed, *snapshot(), writers);
  lock.unlock();
  for (const std::string& path : strays) folder_.files.remove(path);
}

void Catalog::catch_up() {
  const Clock::time_point start = Clock::now();
  if (SnapshotPtr loaded = store_.load(*snapshot())) {
    const std::scoped_lock lock(mutex_);
    snapshot_.swap(loaded);
  }
  caught_up_ = start;
}

SnapshotPtr Catalog::newest() {
  if (Sharing* sharing = store_.sharing()) {
    const Clock::time_point arrival = Clock::now();
    if (const std::scoped_lock lock(store_mutex_); caught_up_ < arrival) {
      sharing->revive();
      catch_up();
    }
  }
  return snapshot();
}

std::uint64_t Catalog::await_lock(std::int64_t key, std::unique_lock<std::mutex>& store_lock,
                                  bool may_cancel) {
  Sharing& sharing = *store_.sharing();
  for (int tries = 1;; ++tries) {
    sharing.revive();
    if (sharing.try_lock(key)) return sharing.connection();
    if (may_cancel) check_cancelled();
    store_lock.unlock();
    std::this_thread::sleep_for(std::chrono::milliseconds(tries < 100 ? 1 : 10));
    store_lock.lock();
  }
}

MergeBoard::Claim Catalog::holding(std::int64_t key, std::uint64_t connection) {
  return {this, [=, this](void*) {
            const std::scoped_lock lock(store_mutex_);
            store_.sharing()->unlock(key, connection);
            if (key == Sharing::kCommits) held_connection_ = 0;
          }};
}

Catalog::Lease Catalog::reserve(std::uint64_t table) {
  Lease lease{board_.reserve(table)};
  Sharing* sharing = store_.sharing();
  if (sharing == nullptr) return lease;
  const auto key = static_cast<std::int64_t>(table);
  std::unique_lock lock(store_mutex_);
  sharing->revive();
  sharing->announce(key);
  const std::shared_ptr<void> announced(
      this, [&, connection = sharing->connection()](void*) { sharing->withdraw(key, connection); });
  lease.connection = await_lock(key, lock, true);
  lease.elsewhere = holding(key, lease.connection);
  return lease;
}

MergeBoard::Claim Catalog::claim(const std::shared_ptr<MergeBoard::Merge>& merge) {
  MergeBoard::Claim here = board_.claim(merge);
  Sharing* sharing = store_.sharing();
  if (!here || sharing == nullptr) return here;
  const auto key = static_cast<std::int64_t>(merge->table->id);
  try {
    const std::scoped_lock lock(store_mutex_);
    return sharing->try_lock(key, true)
               ? std::make_shared<Lease>(here, holding(key, sharing->connection()))
               : nullptr;
  } catch (const Error&) {
    return nullptr;
  }
}

SnapshotPtr Catalog::snapshot() const {
  const std::scoped_lock lock(mutex_);
  return snapshot_;
}

bool Catalog::has(const Token& token) {
  const std::scoped_lock lock(store_mutex_);
  return store_.has(token);
}

bool Catalog::commit(const Change& change) {
  Request own{change};
  std::unique_lock lock(mutex_);
  const bool holds = holder_ == std::this_thread::get_id();
  // Before it is queued, since a hold can be long, and a queued change cannot be cancelled.
  if (!holds) wait_until(changed_, lock, [&] { return holder_ == std::thread::id(); });
  if (!holds) waiting_.push_back(&own);
  changed_.wait(lock, [&] {
    return own.is_done || holds || (!is_committing_ && holder_ == std::thread::id());
  });
  if (!own.is_done) {
    // This thread commits for all that wait.
    const std::vector<Request*> requests = holds ? std::vector{&own} : std::exchange(waiting_, {});
    is_committing_ = true;
    lock.unlock();
    carry_out(requests);
    lock.lock();
    is_committing_ = false;
    for (Request* request : requests) request->is_done = true;
    changed_.notify_all();
  }
  if (own.error) std::rethrow_exception(own.error);
  return own.is_made;
}

void Catalog::carry_out(std::span<Request* const> requests) {
  std::unique_lock store_lock(store_mutex_);
  Sharing* sharing = store_.sharing();
  std::uint64_t connection = 0;
  try {
    if (sharing != nullptr) {
      connection = await_lock(Sharing::kCommits, store_lock, false);
      if (held_connection_ != 0 && held_connection_ != connection) fail_for_lost_lease();
      catch_up();
    }
    apply(requests);
  } catch (...) {
    // Also those that changed nothing, since they may have relied on the others.
    for (Request* request : requests) request->error = std::current_exception();
  }
  if (sharing != nullptr) sharing->unlock(Sharing::kCommits, connection);
}

void Catalog::apply(std::span<Request* const> requests) {
  const SnapshotPtr before = snapshot();
  Snapshot after = *before;
  std::set<Token> tokens;
  std::set<std::uint64_t> forgotten;
  for (Request* request : requests) {
    std::set<Token> own;
    Draft draft{after, [&](const Token& token) {
                  return !tokens.contains(token) &&
                         (forgotten.contains(token.table) || !store_.has(token)) &&
                         own.insert(token).second;
                }};
    if (const Sharing* sharing = store_.sharing()) draft.connection = sharing->connection();
    try {
      request->is_made = request->change(draft);
    } catch (...) {
      request->error = std::current_exception();
    }
    if (!request->is_made) continue;
    std::erase_if(tokens,
                  [&](const Token& token) { return draft.forgets_tokens.contains(token.table); });
    tokens.merge(own);
    forgotten.merge(draft.forgets_tokens);
    after = std::move(static_cast<Snapshot&>(draft));
  }
  if (std::ranges::none_of(requests, &Request::is_made)) return;
  store_.save(*before, after, tokens, forgotten);
  const std::scoped_lock lock(mutex_);
  snapshot_ = std::make_shared<const Snapshot>(std::move(after));
}

std::shared_ptr<void> Catalog::hold_commits() {
  std::unique_lock lock(mutex_);
  wait_until(changed_, lock, [&] { return holder_ == std::thread::id(); });
  holder_ = std::this_thread::get_id();
  changed_.wait(lock, [&] { return !is_committing_; });
  lock.unlock();
  const auto hold = std::make_shared<Lease>(MergeBoard::Claim(this, [this](void*) {
    const std::scoped_lock own(mutex_);
    holder_ = {};
    changed_.notify_all();
  }));
  if (store_.sharing() != nullptr) {
    std::unique_lock store_lock(store_mutex_);
    held_connection_ = await_lock(Sharing::kCommits, store_lock, true);
    hold->elsewhere = holding(Sharing::kCommits, held_connection_);
  }
  return hold;
}

}  // namespace tallystick
