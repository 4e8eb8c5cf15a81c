#include "base/buffer.h"

#include "base/error.h"
#include "base/text.h"

namespace tallystick {

Allocation::Allocation(std::size_t bytes) : reservation_(bytes + kPaddingBytes) {
  constexpr std::size_t kCacheLine = 64;
  const std::size_t lines = (bytes + kPaddingBytes + kCacheLine - 1) / kCacheLine;
  data_.reset(std::aligned_alloc(kCacheLine, lines * kCacheLine));
  if (data_ == nullptr) {
    fail(ErrorCode::kMemoryLimitExceeded, "The system refused {} of memory.",
         readable_size(static_cast<double>(bytes)));
  }
}

void Arena::clear() {
  if (blocks_.empty()) return;
  blocks_.erase(blocks_.begin(), blocks_.end() - 1);
  next_ = blocks_.back().data();
  free_ = blocks_.back().size();
}

void Arena::add_block(std::size_t bytes) {
  constexpr std::size_t kFirstBlock = 256;
  constexpr std::size_t kLargestBlock = 1 << 20;
  const std::size_t usual =
      blocks_.empty() ? kFirstBlock : std::min(blocks_.back().size() * 2, kLargestBlock);
  blocks_.emplace_back(std::max(bytes + 1, usual));
  next_ = blocks_.back().data();
  free_ = blocks_.back().size();
}

}  // namespace tallystick
