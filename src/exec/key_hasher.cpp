#include "exec/key_hasher.h"

#include <utility>

#include "base/key_table.h"
#include "column/key_index.h"

namespace tallystick {
namespace {

/// Calls `take` with each row of a flat vector and its hash.
template <typename Take>
void for_each_hash(const Vector flat, const Hasher hasher, Take take) {
  const std::uint64_t factor = hasher(0, 2) | 1;
  dispatch(flat.physical, [=]<typename T>() {
    for (std::size_t row = 0; row < flat.size; ++row) {
      const T value = canonical_key<T>(flat, row);
      if constexpr (kIsString<T>) {
        take(row, StringTable::hash(value, hasher));
      } else {
        // With the multiplication that follows, this is enough for the top bits.
        const std::uint64_t product = static_cast<std::uint64_t>(to_order_key(value)) * factor;
        take(row, product ^ product >> 32);
      }
    }
  });
}

}  // namespace

// The multiplier also keeps the top bits apart from those by which a table finds the same keys.
KeyHasher::KeyHasher(std::uint64_t seed) : multiplier_(hasher_(seed, 1) | 1) {}

std::span<const std::uint64_t> KeyHasher::hash(std::span<const Vector> keys, std::size_t rows) {
  entries_.resize(keys.size());
  hashes_.assign(rows, 0);
  const auto add = [hashes = hashes_.data(), multiplier = multiplier_](std::size_t row,
                                                                       std::uint64_t hash) {
    hashes[row] = (hashes[row] ^ hash) * multiplier;
  };
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (keys[i].has_dictionary() && hash_entries(keys[i], entries_[i])) {
      const std::uint64_t* known = entries_[i].hashes.data();
      const Code* codes = keys[i].codes;
      for (std::size_t row = 0; row < rows; ++row) add(row, known[codes[row]]);
    } else {
      for_each_hash(flatten(keys[i], flat_), hasher_, add);
    }
  }
  return hashes_;
}

bool KeyHasher::hash_entries(const Vector& key, Entries& known) const {
  constexpr std::size_t kMostEntriesPerRow = 16;
  if (std::exchange(known.dictionary_id, key.dictionary_id) != key.dictionary_id) {
    known.rows = 0;
    known.hashes.clear();
  }
  known.rows += key.size;
  const std::size_t first = known.hashes.size();
  if (key.entry_count <= first) return true;
  if (key.entry_count > known.rows * kMostEntriesPerRow) return false;
  known.hashes.resize(key.entry_count);
  for_each_hash(key.entries().slice(first, key.entry_count - first), hasher_,
                [out = &known.hashes[first]](std::size_t i, std::uint64_t hash) { out[i] = hash; });
  return true;
}

}  // namespace tallystick
