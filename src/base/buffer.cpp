#include "base/buffer.h"

#include <sys/mman.h>

#include "base/error.h"
#include "base/text.h"

namespace tallystick {

namespace {
constexpr std::size_t kHugePage = 2 << 20;
}  // namespace

Allocation::Allocation(std::size_t bytes) : reservation_(bytes + kPaddingBytes) {
  constexpr std::size_t kCacheLine = 64;
  const bool is_huge = bytes + kPaddingBytes >= 2 * kHugePage;
  const std::size_t unit = is_huge ? kHugePage : kCacheLine;
  data_.reset(std::aligned_alloc(unit, (bytes + kPaddingBytes + unit - 1) / unit * unit));
  if (data_ == nullptr) {
    fail(ErrorCode::kMemoryLimitExceeded, "The system refused {} of memory.",
         readable_size(static_cast<double>(bytes)));
  }
#ifdef MADV_HUGEPAGE
  // Large tables are read at random, and small pages would miss in the TLB too. It is only advice.
  if (is_huge) madvise(data_.get(), (bytes + kPaddingBytes) / unit * unit, MADV_HUGEPAGE);
#endif
}

void Arena::clear() {
  if (blocks_.empty()) return;
  blocks_.erase(blocks_.begin(), blocks_.end() - 1);
  next_ = blocks_.back().data();
  free_ = blocks_.back().size();
}

void Arena::add_block(std::size_t bytes) {
  constexpr std::size_t kFirstBlock = 256;
  constexpr std::size_t kLargestBlock = 2 * kHugePage - kPaddingBytes;
  const std::size_t usual =
      blocks_.empty() ? kFirstBlock : std::min(blocks_.back().size() * 2, kLargestBlock);
  blocks_.emplace_back(std::max(bytes + 1, usual));
  next_ = blocks_.back().data();
  free_ = blocks_.back().size();
}

}  // namespace tallystick
