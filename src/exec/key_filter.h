#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include "base/buffer.h"
#include "base/hash.h"
#include "column/vector.h"

namespace tallystick {

/// A Bloom filter of 64-bit keys. It fits the cache where their hash table does not, so most rows
/// that have no pair in a join never wait for memory.
class KeyFilter {
 public:
  explicit KeyFilter(std::size_t key_count) {
    words_.assign(std::bit_ceil(key_count / 8 + 2), 0);
    shift_ = 64 - std::countr_zero(words_.size());
  }

  void add(std::span<const std::uint64_t> keys) {
    for (const std::uint64_t key : keys) {
      const std::uint64_t hash = hasher_(key);
      words_[hash >> shift_] |= bits_of(hash);
    }
  }

  /// Writes the numbers of the rows whose keys it may have, and returns how many they are.
  std::size_t choose(std::span<const std::uint64_t> keys, std::uint64_t* __restrict hashes,
                     std::uint32_t* __restrict rows) const {
    const Hasher hasher = hasher_;
    const std::uint64_t* words = words_.data();
    const int shift = shift_;
    for (std::size_t row = 0; row < keys.size(); ++row) hashes[row] = hasher(keys[row]);
    for (std::size_t row = 0; row < keys.size(); ++row)
      hashes[row] = bits_of(hashes[row]) & ~words[hashes[row] >> shift];
    std::size_t count = 0;
    for (std::uint32_t row = 0; row < keys.size(); ++row) {
      rows[count] = row;
      count += hashes[row] == 0 ? 1 : 0;
    }
    return count;
  }

 private:
  static std::uint64_t bits_of(std::uint64_t hash) {
    return std::uint64_t{1} << (hash & 63) | std::uint64_t{1} << (hash >> 6 & 63);
  }

  Hasher hasher_;
  Buffer<std::uint64_t> words_;
  int shift_;
};

}  // namespace tallystick
