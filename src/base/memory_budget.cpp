#include "base/memory_budget.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "base/error.h"

#include "base/text.h"

namespace tallystick {

namespace {

thread_local MemoryBudget* current_budget = nullptr;

}  // namespace

BudgetScope::BudgetScope(MemoryBudget& budget) : outer_(std::exchange(current_budget, &budget)) {}

BudgetScope::~BudgetScope() { current_budget = outer_; }

void MemoryBudget::reserve(std::size_t bytes) {
  const std::size_t wanted = used_.fetch_add(bytes, std::memory_order_relaxed) + bytes;
  try {
    if (wanted > limit_) {
      const std::string limit = readable_size(static_cast<double>(limit_));
      if (is_shared_)
        fail(ErrorCode::kMemoryLimitExceeded,
             "Memory limit exceeded: the server's queries together may use {}. Try again later.",
             limit);
      fail(ErrorCode::kMemoryLimitExceeded,
           "Memory limit exceeded: the query needs at least {}, and may use {}. Raise "
           "max_memory_usage.",
           readable_size(static_cast<double>(wanted)), limit);
    }
    if (whole_ != nullptr) whole_->reserve(bytes);
  } catch (const Error&) {
    used_.fetch_sub(bytes, std::memory_order_relaxed);
    throw;
  }
  if (wanted > peak()) peak_.store(wanted, std::memory_order_relaxed);
}

void MemoryBudget::release(std::size_t bytes) {
  if (whole_ != nullptr) whole_->release(bytes);
  used_.fetch_sub(bytes, std::memory_order_relaxed);
}

std::size_t MemoryBudget::default_limit() {
  static const std::size_t kLimit = [] {
    auto bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    for (const char* path :
         {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
      std::size_t container = 0;
      if (std::ifstream(path) >> container) bytes = std::min(bytes, container);
    }
    return bytes / 4 * 3;
  }();
  return kLimit;
}

Reservation::Reservation(Reservation&& other) noexcept
    : budget_(other.budget_), bytes_(std::exchange(other.bytes_, 0)) {}

Reservation& Reservation::operator=(Reservation&& other) noexcept {
  std::swap(budget_, other.budget_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

void Reservation::grow(std::size_t bytes) {
  if (bytes_ == 0) budget_ = current_budget;
  if (budget_ != nullptr) budget_->reserve(bytes);
  bytes_ += bytes;
}

void Reservation::shrink(std::size_t bytes) {
  if (budget_ != nullptr && bytes > 0) budget_->release(bytes);
  bytes_ -= bytes;
}

}  // namespace tallystick
