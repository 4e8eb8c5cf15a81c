#include "base/key_table.h"

#include <bit>

#include "base/error.h"

namespace tallystick {
namespace {

/// Calls `find(row, hash)` for each row. In a large table the slots of several rows are fetched
/// from memory at once.
template <typename Hash, typename Find>
void probe_rows(const HashSlots& slots, std::size_t rows, Hash hash, Find find) {
  if (!slots.is_large()) {
    for (std::size_t row = 0; row < rows; ++row) find(row, hash(row));
    return;
  }
  constexpr std::size_t kAhead = 16;
  std::array<std::uint64_t, kAhead> hashes{};
  for (std::size_t row = 0; row < rows + kAhead; ++row) {
    std::uint64_t& held = hashes[row % kAhead];
    if (row >= kAhead) find(row - kAhead, held);
    if (row < rows) {
      held = hash(row);
      slots.prefetch(held);
    }
  }
}

}  // namespace

HashSlots::HashSlots() { allocate(64); }

void HashSlots::allocate(std::size_t size) {
  slots_.assign(size, {0, kFree});
  shift_ = 64 - std::countr_zero(size);
  // In the cache the cost of a look-up is the mispredicted second probe, so small tables are
  // sparse.
  room_ = size <= (1 << 15) ? size / 8 : size / 2;
}

void HashSlots::grow() {
  if (shift_ == 32) {
    fail(ErrorCode::kMemoryLimitExceeded, "More than {} distinct keys are not supported.",
         slots_.size() / 2);
  }
  const Buffer<Slot> old = std::move(slots_);
  allocate(old.size() * 2);
  for (const Slot& slot : old) {
    if (slot.number == kFree) continue;
    std::size_t at = slot.salt >> (shift_ - 32);
    while (slots_[at].number != kFree) at = (at + 1) & (slots_.size() - 1);
    slots_[at] = slot;
    --room_;
  }
}

template <typename Key>
void FixedKeyTable<Key>::number(std::span<const Key> keys, std::uint32_t* numbers) {
  const auto hash_of = [&](std::size_t row) {
    if constexpr (std::is_same_v<Key, WideKey>) {
      return hasher_(keys[row].low, keys[row].high);
    } else {
      return hasher_(keys[row]);
    }
  };
  probe_rows(slots_, keys.size(), hash_of, [&](std::size_t row, std::uint64_t hash) {
    numbers[row] = slots_.find_or_add(
        hash, [&](std::uint32_t number) { return keys_[number] == keys[row]; },
        [&] {
          keys_.push_back(keys[row]);
          return static_cast<std::uint32_t>(keys_.size() - 1);
        });
  });
}

template class FixedKeyTable<std::uint64_t>;
template class FixedKeyTable<WideKey>;

void StringTable::number(std::span<const std::string_view> texts, std::uint32_t* numbers) {
  const auto hash_of = [&](std::size_t row) {
    if (texts[row].size() > kLongestInline) return hasher_(texts[row]);
    const WideKey key = inline_key(texts[row]);
    return hasher_(key.low, key.high);
  };
  probe_rows(slots_, texts.size(), hash_of, [&](std::size_t row, std::uint64_t hash) {
    numbers[row] = texts[row].size() > kLongestInline ? number_long(texts[row], hash)
                                                      : number_inline(inline_key(texts[row]), hash);
  });
}

std::uint32_t StringTable::add_unnamed() { return add({}); }

std::string_view StringTable::text(std::uint32_t number) const {
  const WideKey& key = keys_[number];
  if (key.high >= kLongMark) return {std::bit_cast<const char*>(key.low), key.high & ~kLongMark};
  return {reinterpret_cast<const char*>(&key), key.high >> 56};
}

std::uint32_t StringTable::number_long(std::string_view wanted, std::uint64_t hash) {
  return slots_.find_or_add(
      hash, [&](std::uint32_t number) { return text(number) == wanted; },
      [&] {
        const std::string_view kept = long_texts_.copy(wanted);
        return add({std::bit_cast<std::uint64_t>(kept.data()), kept.size() | kLongMark});
      });
}

std::uint32_t StringTable::add(WideKey key) {
  keys_.push_back(key);
  return static_cast<std::uint32_t>(keys_.size() - 1);
}

}  // namespace tallystick
