#include "base/memory_budget.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "base/error.h"
#include "base/query_context.h"
#include "base/text.h"

namespace tallystick {

void MemoryBudget::reserve(std::size_t bytes) {
  const std::size_t wanted = used_.fetch_add(bytes, std::memory_order_relaxed) + bytes;
  if (wanted > limit_) {
    release(bytes);
    fail(ErrorCode::kMemoryLimitExceeded,
         "Memory limit exceeded: the query needs at least {}, and may use {}. "
         "Raise max_memory_usage.",
         readable_size(static_cast<double>(wanted)), readable_size(static_cast<double>(limit_)));
  }
  std::size_t peak = peak_.load(std::memory_order_relaxed);
  while (wanted > peak && !peak_.compare_exchange_weak(peak, wanted, std::memory_order_relaxed)) {
  }
}

std::size_t MemoryBudget::default_limit() {
  auto bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    std::size_t container = 0;
    if (std::ifstream(path) >> container) bytes = std::min(bytes, container);
  }
  return bytes / 4 * 3;
}

Reservation::Reservation(Reservation&& other) noexcept
    : budget_(other.budget_), bytes_(std::exchange(other.bytes_, 0)) {}

Reservation& Reservation::operator=(Reservation&& other) noexcept {
  std::swap(budget_, other.budget_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

void Reservation::grow(std::size_t bytes) {
  if (bytes_ == 0) {
    QueryContext* context = QueryScope::current();
    budget_ = context != nullptr ? &context->budget() : nullptr;
  }
  if (budget_ != nullptr) budget_->reserve(bytes);
  bytes_ += bytes;
}

void Reservation::shrink(std::size_t bytes) {
  if (budget_ != nullptr && bytes > 0) budget_->release(bytes);
  bytes_ -= bytes;
}

}  // namespace tallystick
