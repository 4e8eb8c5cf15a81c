#include "exec/turnstile.h"

#include <algorithm>

namespace tallystick {
namespace {

constexpr std::size_t kMostHeldBytes = 4 << 20;

std::size_t bytes_of(const Vector& flat) {
  std::size_t bytes = flat.size * width_of(flat.physical);
  if (flat.physical != Physical::kString) return bytes;
  for (const std::string_view text : std::span(flat.as<std::string_view>(), flat.size))
    bytes += text.size();
  return bytes;
}

}  // namespace

bool Turnstile::wait_for_turn(std::size_t split) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return is_closed_ || turn_ == split; });
  return !is_closed_;
}

void Turnstile::finish_split(std::size_t split) {
  const std::scoped_lock lock(mutex_);
  finished_early_.insert(split);
  while (finished_early_.erase(turn_) > 0) ++turn_;
  changed_.notify_all();
}

void Turnstile::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  changed_.notify_all();
}

bool Turnstile::Queue::run(std::size_t split, const std::function<bool()>& read) {
  split_ = split;
  has_turn_ = false;
  try {
    bool wants_more = false;
    try {
      wants_more = read();
    } catch (...) {
      if (has_turn_ || take_turn()) throw;
    }
    if (wants_more && (held_rows_ == 0 || take_turn())) {
      turnstile_.finish_split(split);
      return true;
    }
  } catch (...) {
    turnstile_.close();
    throw;
  }
  turnstile_.close();
  return false;
}

bool Turnstile::Queue::push(const Batch& batch) {
  if (turnstile_.is_closed_) return false;
  if (has_turn_ || turnstile_.turn_ == split_ || held_bytes_ >= kMostHeldBytes) {
    return (has_turn_ || take_turn()) && turnstile_.next_.push(batch);
  }
  for (std::size_t i = 0; i < batch.columns.size(); ++i) {
    if (held_.size() == i) held_.emplace_back(batch.columns[i].physical);
    held_[i].append(batch.columns[i]);
    held_bytes_ += bytes_of(held_[i].view().slice(held_rows_, batch.rows));
  }
  held_rows_ += batch.rows;
  held_bytes_ += batch.rows;
  return true;
}

/// Waits, and then passes on what it holds.
bool Turnstile::Queue::take_turn() {
  if (!turnstile_.wait_for_turn(split_)) return false;
  has_turn_ = true;
  Batch batch;
  for (std::size_t first = 0; first < held_rows_; first += batch.rows) {
    batch.rows = std::min(kBatchRows, held_rows_ - first);
    batch.columns.clear();
    for (const Column& column : held_)
      batch.columns.push_back(column.view().slice(first, batch.rows));
    if (!turnstile_.next_.push(batch)) return false;
  }
  for (Column& column : held_) column.clear();
  held_rows_ = held_bytes_ = 0;
  return true;
}

}  // namespace tallystick
