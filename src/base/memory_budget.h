#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace tallystick {

/// Counts the memory of one statement, over all its threads. It outlives all that it counts.
class MemoryBudget {
 public:
  /// It also counts against `whole`, if there is one. One that `is_shared` is that of all
  /// statements.
  explicit MemoryBudget(std::size_t limit, MemoryBudget* whole = nullptr, bool is_shared = false)
      : limit_(limit), whole_(whole), is_shared_(is_shared) {}
  /// Counts a part of `whole` by itself, with no limit of its own.
  explicit MemoryBudget(MemoryBudget& whole) : limit_(SIZE_MAX), whole_(&whole) {}

  /// Throws if `bytes` more would pass the limit.
  void reserve(std::size_t bytes);
  void release(std::size_t bytes);
  [[nodiscard]] std::size_t limit() const { return limit_; }
  [[nodiscard]] std::size_t used() const { return used_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t peak() const { return peak_.load(std::memory_order_relaxed); }

  /// A share of the machine's memory, or of the container's if that is less.
  [[nodiscard]] static std::size_t default_limit();

 private:
  std::size_t limit_;
  MemoryBudget* whole_ = nullptr;
  bool is_shared_ = false;
  std::atomic<std::size_t> used_ = 0;
  std::atomic<std::size_t> peak_ = 0;
};

/// Makes what this thread allocates count against a budget, so that no container can forget to.
class BudgetScope {
 public:
  explicit BudgetScope(MemoryBudget& budget);
  BudgetScope(const BudgetScope&) = delete;
  BudgetScope& operator=(const BudgetScope&) = delete;
  ~BudgetScope();

 private:
  MemoryBudget* outer_;
};

/// Bytes held against the budget of the BudgetScope in which the first of them were taken.
class Reservation {
 public:
  Reservation() = default;
  explicit Reservation(std::size_t bytes) { grow(bytes); }
  Reservation(Reservation&& other) noexcept;
  Reservation& operator=(Reservation&& other) noexcept;
  ~Reservation() { shrink(bytes_); }

  void grow(std::size_t bytes);
  void shrink(std::size_t bytes);

 private:
  MemoryBudget* budget_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace tallystick
