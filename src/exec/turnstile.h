#pragma once

#include <condition_variable>
#include <mutex>
#include <set>

#include "exec/pipeline.h"

namespace tallystick {

/// Lets the batches of many threads through to one operator, in the order of their splits.
/// Errors keep that order too: one that lies past the rows that a LIMIT wants is dropped.
class Turnstile {
 public:
  explicit Turnstile(Operator& next) : next_(next) {}

  /// Where one thread's batches wait for their turn. When it is full, so does the thread.
  class Queue final : public Operator {
   public:
    explicit Queue(Turnstile& turnstile) : turnstile_(turnstile) {}

    /// Runs `read`, which pushes the batches of `split`. Returns whether more are wanted.
    bool run(std::size_t split, const std::function<bool()>& read);
    bool push(const Batch& batch) override;

   private:
    bool take_turn();

    Turnstile& turnstile_;
    std::size_t split_ = 0;
    bool has_turn_ = false;
    std::vector<Column> held_;
    std::size_t held_rows_ = 0;
    std::size_t held_bytes_ = 0;
  };

 private:
  /// False if it was closed meanwhile.
  bool wait_for_turn(std::size_t split);
  void finish_split(std::size_t split);
  void close();

  Operator& next_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<std::size_t> turn_ = 0;
  std::atomic<bool> is_closed_ = false;
  std::set<std::size_t> finished_early_;
};

}  // namespace tallystick
