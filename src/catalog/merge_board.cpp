#include "catalog/merge_board.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace tallystick {

MergeBoard::Claim MergeBoard::claim(const std::shared_ptr<Merge>& merge) {
  const std::scoped_lock lock(mutex_);
  const auto overlaps = [&](const std::shared_ptr<Merge>& other) {
    return std::ranges::find_first_of(other->parts, merge->parts) != other->parts.end();
  };
  if (!allows(merge->table->id) || std::ranges::any_of(merges_, overlaps)) return nullptr;
  merges_.push_back(merge);
  ++merge_count_;
  return {this, [this, merge](void*) {
            const std::scoped_lock own(mutex_);
            std::erase(merges_, merge);
            changed_.notify_all();
          }};
}

/// Returns whether there are any.
bool MergeBoard::cancel_merges(std::uint64_t table) {
  bool has_merges = false;
  for (const std::shared_ptr<Merge>& merge : merges_) {
    if (table != 0 && merge->table->id != table) continue;
    merge->monitor.cancelled = true;
    has_merges = true;
  }
  return has_merges;
}

MergeBoard::Claim MergeBoard::reserve(std::uint64_t table) {
  Claim claim;  // Before the lock, which it needs when it ends.
  std::unique_lock lock(mutex_);
  wait_until(changed_, lock, [&] { return !reserved_.contains(table); });
  reserved_.insert(table);
  claim = {this, [this, table](void*) {
             const std::scoped_lock own(mutex_);
             reserved_.erase(table);
             changed_.notify_all();
           }};
  wait_until(changed_, lock, [&] { return !cancel_merges(table); });
  return claim;
}

void MergeBoard::set_stopped(std::uint64_t table, bool is_stopped) {
  std::unique_lock lock(mutex_);
  if (!is_stopped) {
    table == 0 ? stopped_.clear() : void(stopped_.erase(table));
    return;
  }
  stopped_.insert(table);
  wait_until(changed_, lock, [&] { return !cancel_merges(table); });
}

void MergeBoard::hold_back(std::uint64_t table) {
  const std::scoped_lock lock(mutex_);
  ends_of_holds_[table] = std::chrono::steady_clock::now() + std::chrono::seconds(1);
}

std::set<std::uint64_t> MergeBoard::held_back() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(ends_of_holds_,
                [](const auto& hold) { return hold.second < std::chrono::steady_clock::now(); });
  std::set<std::uint64_t> tables;
  for (const auto& [table, end] : ends_of_holds_) tables.insert(table);
  return tables;
}

bool MergeBoard::is_free(std::uint64_t table) const {
  const std::scoped_lock lock(mutex_);
  return allows(table);
}

std::vector<std::shared_ptr<const MergeBoard::Merge>> MergeBoard::merges() const {
  const std::scoped_lock lock(mutex_);
  return {merges_.begin(), merges_.end()};
}

void MergeBoard::set_last_error(std::uint64_t table, std::string message) {
  const std::scoped_lock lock(mutex_);
  message.empty() ? void(errors_.erase(table)) : void(errors_[table] = std::move(message));
}

std::string MergeBoard::last_error(std::uint64_t table) const {
  const std::scoped_lock lock(mutex_);
  return errors_.contains(table) ? errors_.at(table) : "";
}

}  // namespace tallystick
