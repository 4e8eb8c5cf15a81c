#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/hash.h"
#include "column/column.h"

namespace tallystick {

/// Hashes rows by their keys. Equal keys hash alike, with or without dictionaries, in all hashers
/// of one seed and process. The top bits are the best. It belongs to one thread.
class KeyHasher {
 public:
  explicit KeyHasher(std::uint64_t seed);

  /// The hashes hold until the next call.
  [[nodiscard]] std::span<const std::uint64_t> hash(std::span<const Vector> keys, std::size_t rows);

 private:
  /// What is known of one key's latest dictionary.
  struct Entries {
    std::uint64_t dictionary_id = 0;
    std::size_t rows = 0;
    Buffer<std::uint64_t> hashes;
  };

  /// Returns false while too few rows have come to be worth it.
  bool hash_entries(const Vector& key, Entries& known) const;

  Hasher hasher_;
  std::uint64_t multiplier_;
  std::vector<Entries> entries_;
  Buffer<std::uint64_t> hashes_;
  Column flat_;
};

}  // namespace tallystick
