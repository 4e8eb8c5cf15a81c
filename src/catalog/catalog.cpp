#include "catalog/catalog.h"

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

Catalog::Catalog(FileSystem& files, const std::string& path)
    : folder_{files, path.empty() ? "" : path + "/parts", MemoryBudget(budget_of_memory_tables())},
      store_(path, folder_),
      snapshot_(std::make_shared<const Snapshot>(store_.load())) {}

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
  const SnapshotPtr before = snapshot();
  const std::scoped_lock store_lock(store_mutex_);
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
  try {
    store_.save(*before, after, tokens, forgotten);
    const std::scoped_lock lock(mutex_);
    snapshot_ = std::make_shared<const Snapshot>(std::move(after));
  } catch (...) {
    // Also those that changed nothing, since they may have relied on the others.
    for (Request* request : requests) request->error = std::current_exception();
  }
}

std::shared_ptr<void> Catalog::hold_commits() {
  std::unique_lock lock(mutex_);
  wait_until(changed_, lock, [&] { return holder_ == std::thread::id(); });
  holder_ = std::this_thread::get_id();
  changed_.wait(lock, [&] { return !is_committing_; });
  return {this, [this](void*) {
            const std::scoped_lock own(mutex_);
            holder_ = {};
            changed_.notify_all();
          }};
}

}  // namespace tallystick
