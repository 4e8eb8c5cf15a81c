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
  struct Slot {
    std::uint32_t number;
    std::uint32_t salt;
  };

 public:
  static constexpr std::uint32_t kFree = UINT32_MAX;

  /// Holds until a key is added.
  struct View {
    const Slot* slots;
    int shift;

    /// The number with the salt of `hash` among a few slots of one cache line, or else 0.
    [[nodiscard]] std::uint32_t guess(std::uint64_t hash) const {
      const std::size_t home = hash >> shift;
      const Slot* near = slots + std::min(home, (home | 7) - 3);
      std::uint64_t least = kFree;
      for (int i = 0; i < 4; ++i)
        least = std::min(least, load_unaligned<std::uint64_t>(near + i) ^ (hash >> 32 << 32));
      return std::max(static_cast<std::int32_t>(least), 0);
    }
    void prefetch(std::uint64_t hash) const { __builtin_prefetch(slots + (hash >> shift)); }
  };

  HashSlots();
  [[nodiscard]] View view() const { return {slots_.data(), shift_}; }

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
        slots_[at] = {number, salt};
        if (--room_ == 0) grow();
        return number;
      }
    }
  }
  /// The number for which `matches` holds, or else kFree.
  template <typename Matches>
  [[nodiscard]] std::uint32_t find(std::uint64_t hash, Matches matches) const {
    for (std::size_t at = hash >> shift_;; at = (at + 1) & (slots_.size() - 1)) {
      const Slot slot = slots_[at];
      if (slot.number == kFree || (slot.salt == hash >> 32 && matches(slot.number)))
        return slot.number;
    }
  }

  /// Makes room for this many keys in all.
  void reserve(std::size_t keys);

 private:
  void allocate(std::size_t size);
  void grow();
  void rebuild(std::size_t size);

  Buffer<Slot> slots_;
  std::size_t room_ = 0;
  int shift_ = 0;
};

/// Gives each distinct fixed-size key a dense number, in order of first appearance.
template <typename Key>
class FixedKeyTable {
 public:
  void number(std::span<const Key> keys, std::uint32_t* numbers);
  /// Gives HashSlots::kFree for a key that it does not have.
  void find(std::span<const Key> keys, std::uint32_t* numbers) const;
  void reserve(std::size_t keys);
  [[nodiscard]] std::span<const Key> keys() const { return keys_; }

 private:
  /// For one step of rows. Gives kFree where a key is not in the first place that it looks.
  void guess(std::span<const Key> keys, std::uint64_t* hashes, std::uint32_t* numbers) const;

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
  /// As the table hashes it, with no branch on the length of a short string.
  [[nodiscard]] static std::uint64_t hash(std::string_view text, const Hasher& hasher) {
    if (text.size() > kLongestInline) return hasher(text);
    const WideKey key = inline_key(text);
    return hasher(key.low, key.high);
  }
  /// Numbers `text_of(i)` for each i below `count`. It is for tables that fit the cache, and needs
  /// padding after empty strings too.
  template <typename TextOf>
  void number_each(std::size_t count, TextOf text_of, std::uint32_t* numbers) {
    if (count > 0 && keys_.empty()) number(text_of(0));
    if (guesses_.size() < kGuessesPerKey * size())
      guesses_.assign(std::bit_ceil(kGuessesPerKey * size()), 0);
    // Nearly all strings are short and known. A cheap hash guesses their numbers, in loops with no
    // branch to mispredict. Strings that are made to collide in it only miss that short cut.

    const auto guess_for =
        [guesses = guesses_.data(),
         shift = std::countl_zero(guesses_.size() - 1)](WideKey key) -> std::uint32_t& {
      return guesses[(key.low * 0x9E3779B97F4A7C15 + key.high * 0xD6E8FEB86659FD93) >> shift];
    };
    constexpr std::size_t kStep = 64;
    std::array<WideKey, kStep> wanted;
    for (std::size_t first = 0; first < count; first += kStep, numbers += kStep) {
      const std::size_t step = std::min(kStep, count - first);
      for (std::size_t i = 0; i < step; ++i) {
        const std::string_view text = text_of(first + i);
        wanted[i] = masked_key(text, std::min(text.size(), kLongestInline + 1));
        numbers[i] = guess_for(wanted[i]);
      }
      const WideKey* keys = keys_.data();
      std::uint64_t misses = 0;
      for (std::size_t i = step; i-- > 0;)
        misses = misses * 2 + (keys[numbers[i]] == wanted[i] ? 0 : 1);
      for (; misses != 0; misses &= misses - 1) {
        const std::size_t i = std::countr_zero(misses);
        guess_for(wanted[i]) = numbers[i] = number(text_of(first + i));
      }
    }
  }
  void number(std::span<const std::string_view> texts, std::uint32_t* numbers);
  /// Gives HashSlots::kFree for a string that it does not have.
  void find(std::span<const std::string_view> texts, std::uint32_t* numbers) const;
  void reserve(std::size_t strings);
  /// A number that no string has, as for NULL. Its text is empty.
  std::uint32_t add_unnamed();

  [[nodiscard]] std::size_t size() const { return keys_.size(); }
  /// Holds until the next string is added.
  [[nodiscard]] std::string_view text(std::uint32_t number) const;

 private:
  static constexpr std::size_t kGuessesPerKey = 16;
  // The last byte of a key is the length of an inline string, or this mark. A long string has
  // its address in the low word and its length in the high one.
  static constexpr std::size_t kLongestInline = 15;
  static constexpr std::uint64_t kLongMark = std::uint64_t{0xFF} << 56;
  static constexpr auto kMasks = [] {
    std::array<WideKey, kLongestInline + 2> masks{};
    for (std::size_t length = 0; length <= kLongestInline; ++length) {
      const UInt128 mask = (UInt128{1} << (8 * length)) - 1;
      masks[length] = {static_cast<std::uint64_t>(mask), static_cast<std::uint64_t>(mask >> 64)};
    }
    return masks;
  }();

  static WideKey inline_key(std::string_view text) {
    return text.empty() ? WideKey() : masked_key(text, text.size());
  }
  /// With a length of one more than kLongestInline, it equals no key.
  static WideKey masked_key(std::string_view text, std::uint64_t length) {
    const auto raw = load_unaligned<WideKey>(text.begin());
    const WideKey& mask = kMasks[length];
    return {raw.low & mask.low, (raw.high & mask.high) | (length << 56)};
  }
  [[gnu::always_inline]] std::uint32_t number_inline(WideKey key, std::uint64_t hash) {
    return slots_.find_or_add(
        hash, [&](std::uint32_t number) { return keys_[number] == key; }, [&] { return add(key); });
  }
  struct Step;
  void guess(std::span<const std::string_view> wanted, Step& step, std::uint32_t* numbers) const;
  void check_guesses(const Step& step, const std::string_view* wanted,
                     std::uint32_t* numbers) const;
  std::uint32_t number_long(std::string_view text, std::uint64_t hash);
  std::uint32_t add(WideKey key);

  Hasher hasher_;
  HashSlots slots_;
  Buffer<WideKey> keys_;
  Arena long_texts_;
  Buffer<std::uint32_t> guesses_;  ///< Only for number_each().
};

}  // namespace tallystick
