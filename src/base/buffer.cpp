#include "base/buffer.h"

#include <sys/mman.h>

#include "base/error.h"
#include "base/heap.h"
#include "base/text.h"

namespace tallystick {

namespace {
constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kHugePage = 2 << 20;

}  // namespace

Allocation::Allocation(std::size_t bytes) : reservation_(bytes + kPaddingBytes) {
  // It is not aligned to a huge page, since mimalloc would then get it from the system each time.
  const std::size_t size = (bytes + kPaddingBytes + kCacheLine - 1) / kCacheLine * kCacheLine;
  data_.reset(take_memory(size, kCacheLine));
  if (data_ == nullptr) {
    fail(ErrorCode::kMemoryLimitExceeded, "The system refused {} of memory.",
         readable_size(static_cast<double>(bytes)));
  }
#ifdef MADV_HUGEPAGE
  // Large tables are read at random, and small pages would miss in the TLB too. It is only advice.
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(data_.get()) % kHugePage;
  if (size >= 2 * kHugePage)
    madvise(static_cast<char*>(data_.get()) + skipped, (size - skipped) / kHugePage * kHugePage,
            MADV_HUGEPAGE);
#endif
}

void Allocation::Free::operator()(void* memory) const { give_back(memory); }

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
