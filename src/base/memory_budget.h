#pragma once

#include <atomic>
#include <cstddef>

namespace tallystick {

/// Counts the memory of one statement, over all its threads. It outlives all that it counts.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::size_t limit) : limit_(limit) {}

  /// Throws if `bytes` more would pass the limit.
  void reserve(std::size_t bytes);
  void release(std::size_t bytes) { used_.fetch_sub(bytes, std::memory_order_relaxed); }
  [[nodiscard]] std::size_t peak() const { return peak_.load(std::memory_order_relaxed); }

  /// A share of the machine's memory, or of the container's if that is less.
  [[nodiscard]] static std::size_t default_limit();

 private:
  std::size_t limit_;
  std::atomic<std::size_t> used_ = 0;
  std::atomic<std::size_t> peak_ = 0;
};

/// Bytes held against the budget of the QueryScope in which the first of them were taken.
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
