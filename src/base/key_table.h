#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/buffer.h"
#include "base/hash.h"
#include "base/numbers.h"

namespace tallystick {

/// Sixteen bytes that stand for a key: packed numbers, a short string, or where a long one is.
struct WideKey {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  friend bool operator==(const WideKey& left, const WideKey& right) {
    return ((left.low ^ right.low) | (left.high ^ right.high)) == 0;
  }
};

/// The open-addressing core of the tables below. A slot holds a key's number and the top half of
/// its hash, so a probe rarely looks at a wrong key, and growing looks at none.
class HashSlots {
 public:
  HashSlots();

  /// The number for which `matches` holds, or else the number that `add` gives.
  template <typename Matches, typename Add>
  [[gnu::always_inline]] std::uint32_t find_or_add(std::uint64_t hash, Matches matches, Add add) {
    const auto salt = static_cast<std::uint32_t>(hash >> 32);
    for (std::size_t at = hash >> shift_;; at = (at + 1) & (slots_.size() - 1)) {
      const Slot slot = slots_[at];
      if (slot.salt == salt && slot.number != kFree && matches(slot.number)) [[likely]] {
        return slot.number;
      }
      if (slot.number == kFree) {
        const std::uint32_t number = add();
        slots_[at] = {salt, number};
        if (--room_ == 0) grow();
        return number;
      }
    }
  }
  void prefetch(std::uint64_t hash) const { __builtin_prefetch(&slots_[hash >> shift_]); }
  /// Whether the slots are too many for the cache, so that prefetching pays.
  [[nodiscard]] bool is_large() const { return slots_.size() > (1 << 16); }

 private:
  struct Slot {
    std::uint32_t salt;
    std::uint32_t number;
  };
  static constexpr std::uint32_t kFree = UINT32_MAX;

  void allocate(std::size_t size);
  void grow();

  Buffer<Slot> slots_;
  std::size_t room_ = 0;
  int shift_ = 0;
};

/// Gives each distinct fixed-size key a dense number, in order of first appearance.
template <typename Key>
class FixedKeyTable {
 public:
  void number(std::span<const Key> keys, std::uint32_t* numbers);
  [[nodiscard]] std::span<const Key> keys() const { return keys_; }

 private:
  Hasher hasher_;
  HashSlots slots_;
  Buffer<Key> keys_;
};

/// Gives each distinct string a dense number, in order of first appearance.
/// It reads 16 bytes from the start of any string that is not empty, so they must be padded.
class StringTable {
 public:
  [[gnu::always_inline]] std::uint32_t number(std::string_view text) {
    if (text.size() > kLongestInline) [[unlikely]]
      return number_long(text, hasher_(text));
    const WideKey key = inline_key(text);
    return number_inline(key, hasher_(key.low, key.high));
  }
  /// Numbers `text_of(i)` for each i below `count`.
  template <typename TextOf>
  void number_each(std::size_t count, TextOf text_of, std::uint32_t* numbers) {
    for (std::size_t i = 0; i < count; ++i) numbers[i] = number(text_of(i));
  }
  void number(std::span<const std::string_view> texts, std::uint32_t* numbers);
  /// A number that no string has, as for NULL. Its text is empty.
  std::uint32_t add_unnamed();

  [[nodiscard]] std::size_t size() const { return keys_.size(); }
  /// Holds until the next string is added.
  [[nodiscard]] std::string_view text(std::uint32_t number) const;

 private:
  // The last byte of a key is the length of an inline string, or this mark. A long string has
  // its address in the low word and its length in the high one.
  static constexpr std::size_t kLongestInline = 15;
  static constexpr std::uint64_t kLongMark = std::uint64_t{0xFF} << 56;
  static constexpr auto kMasks = [] {
    std::array<WideKey, kLongestInline + 1> masks{};
    for (std::size_t length = 0; length < masks.size(); ++length) {
      const UInt128 mask = (UInt128{1} << (8 * length)) - 1;
      masks[length] = {static_cast<std::uint64_t>(mask), static_cast<std::uint64_t>(mask >> 64)};
    }
    return masks;
  }();

  static WideKey inline_key(std::string_view text) {
    const void* bytes = text.empty() ? static_cast<const void*>(kMasks.data()) : text.data();
    const auto raw = load_unaligned<WideKey>(bytes);
    const WideKey& mask = kMasks[text.size()];
    return {raw.low & mask.low, (raw.high & mask.high) | (std::uint64_t{text.size()} << 56)};
  }
  [[gnu::always_inline]] std::uint32_t number_inline(WideKey key, std::uint64_t hash) {
    return slots_.find_or_add(
        hash, [&](std::uint32_t number) { return keys_[number] == key; }, [&] { return add(key); });
  }
  std::uint32_t number_long(std::string_view text, std::uint64_t hash);
  std::uint32_t add(WideKey key);

  Hasher hasher_;
  HashSlots slots_;
  Buffer<WideKey> keys_;
  Arena long_texts_;
};

}  // namespace tallystick
