#include "base/key_table.h"

#include <bit>

#include <functional>
#include "base/error.h"

namespace tallystick {
namespace {

// Rows are looked up a step at a time, in one short loop for each thing that may have to come from
// memory: the slots, the keys, long strings. No loop has a branch to mispredict, so the waits of
// many rows overlap. Rows that this does not find are then probed for, or added, in their order.
constexpr std::size_t kStep = 256;

/// In the cache the cost of a look-up is the mispredicted second probe, so small tables are sparse.
std::size_t capacity_of(std::size_t slots) { return slots <= (1 << 15) ? slots / 8 : slots / 2; }

/// For at least 16 bytes.
bool are_equal(const char* bytes, std::string_view text) {
  const auto same_at = [&](std::size_t at) {
    return load_unaligned<WideKey>(bytes + at) == load_unaligned<WideKey>(text.data() + at);
  };
  const std::size_t last = text.size() - sizeof(WideKey);
  for (std::size_t at = sizeof(WideKey); at < last; at += sizeof(WideKey)) {
    if (!same_at(at)) return false;
  }
  return same_at(0) && same_at(last);
}

/// Some rows of a step.
class RowList {
 public:
  template <typename Test>
  [[gnu::always_inline]] void choose(std::size_t count, Test test) {
    std::size_t size = 0;
    for (std::size_t row = 0; row < count; ++row) {
      rows_[size] = row;
      size += test(row) ? 1 : 0;
    }
    size_ = size;
  }
  [[nodiscard]] const std::uint16_t* begin() const { return rows_.data(); }
  [[nodiscard]] const std::uint16_t* end() const { return rows_.data() + size_; }

 private:
  std::array<std::uint16_t, kStep> rows_;
  std::size_t size_ = 0;
};

}  // namespace

HashSlots::HashSlots() { allocate(64); }

void HashSlots::allocate(std::size_t size) {
  slots_.assign(size, {kFree, 0});
  shift_ = 64 - std::countr_zero(size);
  room_ = capacity_of(size);
}

void HashSlots::reserve(std::size_t keys) {
  std::size_t size = slots_.size();
  while (capacity_of(size) < keys) size *= 2;
  if (size > slots_.size()) rebuild(size);
}

// A small table costs more time to rebuild than room to keep.
void HashSlots::grow() { rebuild(slots_.size() * (slots_.size() < (1 << 15) ? 4 : 2)); }

void HashSlots::rebuild(std::size_t size) {
  if (size > (std::size_t{1} << 32)) {
    fail(ErrorCode::kMemoryLimitExceeded, "More than {} distinct keys are not supported.",
         slots_.size() / 2);
  }
  Buffer<Slot> old = std::move(slots_);
  allocate(size);
  // Whether a slot is free cannot be predicted, so the others are first moved together.
  Slot* end = old.begin();
  for (const Slot slot : old) {
    *end = slot;
    end += slot.number != kFree ? 1 : 0;
  }
  Slot* const slots = slots_.data();
  const int shift = shift_ - 32;
  for (const Slot slot : std::span(old.begin(), end)) {
    std::size_t at = slot.salt >> shift;
    while (slots[at].number != kFree) at = (at + 1) & (size - 1);
    slots[at] = slot;
  }
  room_ -= end - old.begin();
}

template <typename Key>
void FixedKeyTable<Key>::guess(std::span<const Key> keys, std::uint64_t* __restrict hashes,
                               std::uint32_t* __restrict numbers) const {
  const Hasher hasher = hasher_;
  const std::size_t count = keys.size();
  const Key* wanted = keys.data();
  const Key* known = keys_.data();
  const HashSlots::View slots = slots_.view();
  for (std::size_t row = 0; row < count; ++row) {
    if constexpr (std::is_same_v<Key, WideKey>) {
      hashes[row] = hasher(wanted[row].low, wanted[row].high);
    } else {
      hashes[row] = hasher(wanted[row]);
    }
    slots.prefetch(hashes[row]);
  }
  if (keys_.empty()) {
    std::fill_n(numbers, count, HashSlots::kFree);
    return;
  }
  for (std::size_t row = 0; row < count; ++row) {
    numbers[row] = slots.guess(hashes[row]);
    __builtin_prefetch(known + numbers[row]);
  }
  for (std::size_t row = 0; row < count; ++row)
    numbers[row] |= -static_cast<std::uint32_t>(known[numbers[row]] != wanted[row]);
}

template <typename Key>
void FixedKeyTable<Key>::find(std::span<const Key> keys, std::uint32_t* numbers) const {
  std::array<std::uint64_t, kStep> hashes;
  RowList missing;
  for (std::size_t first = 0; first < keys.size(); first += kStep, numbers += kStep) {
    const std::span<const Key> wanted = keys.subspan(first, std::min(kStep, keys.size() - first));
    guess(wanted, hashes.data(), numbers);
    missing.choose(wanted.size(),
                   [&](std::size_t row) { return numbers[row] == HashSlots::kFree; });
    for (const std::size_t row : missing)
      numbers[row] = slots_.find(
          hashes[row], [&](std::uint32_t number) { return keys_[number] == wanted[row]; });
  }
}

template <typename Key>
void FixedKeyTable<Key>::number(std::span<const Key> keys, std::uint32_t* numbers) {
  std::array<std::uint64_t, kStep> hashes;
  RowList missing;
  for (std::size_t first = 0; first < keys.size(); first += kStep, numbers += kStep) {
    const std::span<const Key> wanted = keys.subspan(first, std::min(kStep, keys.size() - first));
    guess(wanted, hashes.data(), numbers);
    missing.choose(wanted.size(),
                   [&](std::size_t row) { return numbers[row] == HashSlots::kFree; });
    for (const std::size_t row : missing) {
      numbers[row] = slots_.find_or_add(
          hashes[row], [&](std::uint32_t number) { return keys_[number] == wanted[row]; },
          [&] {
            keys_.push_back(wanted[row]);
            return static_cast<std::uint32_t>(keys_.size() - 1);
          });
    }
  }
}

template <typename Key>
void FixedKeyTable<Key>::reserve(std::size_t keys) {
  slots_.reserve(keys);
  keys_.reserve(keys);
}

template class FixedKeyTable<std::uint64_t>;
template class FixedKeyTable<WideKey>;

struct StringTable::Step {
  RowList missing;
  RowList short_rows;
  RowList long_rows;
  std::array<std::uint64_t, kStep> hashes;
  std::array<WideKey, kStep> short_keys;
};

void StringTable::guess(std::span<const std::string_view> wanted, Step& step,
                        std::uint32_t* numbers) const {
  const Hasher hasher = hasher_;
  const auto is_long = [&](std::size_t row) { return wanted[row].size() > kLongestInline; };
  step.long_rows.choose(wanted.size(), is_long);
  step.short_rows.choose(wanted.size(), std::not_fn(is_long));

  const HashSlots::View slots = slots_.view();
  for (const std::size_t row : step.long_rows) {
    step.hashes[row] = hasher(wanted[row]);
    slots.prefetch(step.hashes[row]);
  }
  for (const std::size_t row : step.short_rows) {
    const WideKey key = inline_key(wanted[row]);
    step.short_keys[row] = key;
    step.hashes[row] = hasher(key.low, key.high);
    slots.prefetch(step.hashes[row]);
  }
  for (std::size_t row = 0; row < wanted.size(); ++row) {
    numbers[row] = slots.guess(step.hashes[row]);
    __builtin_prefetch(&keys_[numbers[row]]);
  }
  check_guesses(step, wanted.data(), numbers);
  step.missing.choose(wanted.size(),
                      [&](std::size_t row) { return numbers[row] == HashSlots::kFree; });
}

void StringTable::number(std::span<const std::string_view> texts, std::uint32_t* numbers) {
  if (keys_.empty() && !texts.empty()) number(texts[0]);
  Step step;
  for (std::size_t first = 0; first < texts.size(); first += kStep, numbers += kStep) {
    const auto wanted = texts.subspan(first, std::min(kStep, texts.size() - first));
    guess(wanted, step, numbers);
    for (const std::size_t row : step.missing) {
      numbers[row] = wanted[row].size() > kLongestInline
                         ? number_long(wanted[row], step.hashes[row])
                         : number_inline(step.short_keys[row], step.hashes[row]);
    }
  }
}

void StringTable::find(std::span<const std::string_view> texts, std::uint32_t* numbers) const {
  if (keys_.empty()) {
    std::fill_n(numbers, texts.size(), HashSlots::kFree);
    return;
  }
  Step step;
  for (std::size_t first = 0; first < texts.size(); first += kStep, numbers += kStep) {
    const auto wanted = texts.subspan(first, std::min(kStep, texts.size() - first));
    guess(wanted, step, numbers);
    for (const std::size_t row : step.missing)
      numbers[row] = slots_.find(step.hashes[row],
                                 [&](std::uint32_t number) { return text(number) == wanted[row]; });
  }
}

/// Turns each wrong number into kFree.
void StringTable::check_guesses(const Step& step, const std::string_view* wanted,
                                std::uint32_t* numbers) const {
  const WideKey* keys = keys_.data();
  for (const std::size_t row : step.long_rows) {
    const WideKey& key = keys[numbers[row]];
    // Fetching from what is no address does no harm.
    __builtin_prefetch(std::bit_cast<const char*>(key.low));
    __builtin_prefetch(std::bit_cast<const char*>(key.low + wanted[row].size() - 1));
  }
  for (const std::size_t row : step.short_rows)
    numbers[row] |= -static_cast<std::uint32_t>(keys[numbers[row]] != step.short_keys[row]);
  for (const std::size_t row : step.long_rows) {
    const WideKey& key = keys[numbers[row]];
    if (key.high != (wanted[row].size() | kLongMark) ||
        !are_equal(std::bit_cast<const char*>(key.low), wanted[row]))
      numbers[row] = HashSlots::kFree;
  }
}

void StringTable::reserve(std::size_t strings) {
  slots_.reserve(strings);
  keys_.reserve(strings);
}

std::uint32_t StringTable::add_unnamed() { return add({.low = 1}); }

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
