#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/buffer.h"

namespace tallystick {

/// Many lists of numbers that grow side by side, and are never moved. One thread writes.
template <typename T>
class Bins {
 public:
  [[nodiscard]] std::size_t size() const { return rooms_.size(); }
  void grow_to(std::size_t count) {
    rooms_.resize(std::max(count, size()), {});
    last_chunks_.resize(size(), kNone);
  }

  /// Adds `value_of(row)` to the bin `bin_of(row)`, for each row.
  template <typename BinOf, typename ValueOf>
  void add(std::size_t rows, BinOf bin_of, ValueOf value_of) {
    places_.resize(rows);
    T** __restrict places = places_.data();
    Room* rooms = rooms_.data();
    // Two loops, so that no look at a room waits for the address of a value's store.
    for (std::size_t row = 0; row < rows; ++row) {
      const std::size_t bin = bin_of(row);
      if (rooms[bin].next == rooms[bin].end) [[unlikely]]
        add_chunk(bin);
      places[row] = rooms[bin].next++;
    }
    for (std::size_t row = 0; row < rows; ++row) {
      *places[row] = value_of(row);
      __builtin_prefetch(places[row] + kAhead, 1);
    }
  }

  /// Of any bin, also one past size().
  [[nodiscard]] std::size_t count_in(std::size_t bin) const {
    std::size_t count = 0;
    for_each_chunk(bin, [&](std::span<const T> values) { count += values.size(); });
    return count;
  }
  /// In no order. No chunk is empty or longer than a batch.
  template <typename Visit>
  void for_each_chunk(std::size_t bin, Visit visit) const {
    if (bin >= size()) return;
    for (std::uint32_t i = last_chunks_[bin]; i != kNone; i = chunks_[i].before) {
      const Chunk& chunk = chunks_[i];
      visit(std::span<const T>(
          chunk.start, i == last_chunks_[bin] ? rooms_[bin].next : chunk.start + chunk.size));
    }
  }

 private:
  static constexpr std::uint32_t kNone = UINT32_MAX;
  static constexpr std::size_t kAhead = 128 / sizeof(T);
  static constexpr std::uint32_t kFirstChunk = 32;
  /// An odd number of cache lines, so that the bins do not all write to one set of the cache.
  static constexpr std::uint32_t kLargestChunk = 4096 - 64 / sizeof(T);

  struct Room {
    T* next;
    T* end;
  };
  struct Chunk {
    T* start;
    std::uint32_t size;
    std::uint32_t before;
  };

  [[gnu::noinline]] void add_chunk(std::size_t bin) {
    const std::uint32_t last = last_chunks_[bin];
    const std::uint32_t size =
        last == kNone ? kFirstChunk : std::min(2 * chunks_[last].size, kLargestChunk);
    T* const start = reinterpret_cast<T*>(arena_.allocate(size * sizeof(T)));
    chunks_.push_back({start, size, last});
    last_chunks_[bin] = chunks_.size() - 1;
    rooms_[bin] = {start, start + size};
  }

  Buffer<Room> rooms_;
  Buffer<std::uint32_t> last_chunks_;
  Buffer<Chunk> chunks_;
  Arena arena_;
  Buffer<T*> places_;
};

}  // namespace tallystick
