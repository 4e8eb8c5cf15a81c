#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/memory_budget.h"

namespace tallystick {

/// Kernels may read and write this many bytes past the capacity of any Buffer.
inline constexpr std::size_t kPaddingBytes = 256;

/// Padded, uninitialised memory that starts on a cache line and counts against the budget.
class Allocation {
 public:
  Allocation() = default;
  explicit Allocation(std::size_t bytes);
  [[nodiscard]] void* data() const { return data_.get(); }

 private:
  struct Free {
    void operator()(void* memory) const;
  };
  Reservation reservation_;
  std::unique_ptr<void, Free> data_;
};

/// A growable array of plain values. Unlike std::vector it is padded, counts against the budget,
/// and leaves new elements uninitialised.
template <typename T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) { resize(size); }
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
    return *this;
  }

  [[nodiscard]] T* data() { return static_cast<T*>(memory_.data()); }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(memory_.data()); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  T& operator[](std::size_t i) { return data()[i]; }
  const T& operator[](std::size_t i) const { return data()[i]; }
  [[nodiscard]] T* begin() { return data(); }
  [[nodiscard]] T* end() { return data() + size_; }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size_; }

  void clear() { size_ = 0; }
  void reserve(std::size_t capacity) {
    if (capacity > capacity_ || capacity_ == 0) [[unlikely]]
      grow(capacity);
  }
  void resize(std::size_t size) {
    reserve(size);
    size_ = size;
  }
  void resize(std::size_t size, const T& fill) {
    reserve(size);
    if (size > size_) std::fill(end(), data() + size, fill);
    size_ = size;
  }
  void assign(std::size_t size, const T& fill) {
    clear();
    resize(size, fill);
  }
  void push_back(T value) {
    reserve(size_ + 1);
    data()[size_++] = value;
  }
  void append(std::span<const T> values) {
    reserve(size_ + values.size());
    std::copy(values.begin(), values.end(), end());
    size_ += values.size();
  }

 private:
  [[gnu::noinline]] void grow(std::size_t wanted) {
    const std::size_t capacity = std::max({wanted, capacity_ * 2, std::size_t{8}});
    Allocation larger(capacity * sizeof(T));
    if (size_ > 0) std::memcpy(larger.data(), memory_.data(), size_ * sizeof(T));
    memory_ = std::move(larger);
    capacity_ = capacity;
  }

  Allocation memory_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// std::memcpy, without the call for the short strings that most keys are.
[[gnu::always_inline]] inline void copy_short(std::string_view text, char* out) {
  const std::size_t size = text.size();
  const auto copy_ends = [&]<std::size_t kBytes>() {
    std::memcpy(out, text.data(), kBytes);
    std::memcpy(out + size - kBytes, text.data() + size - kBytes, kBytes);
  };
  if (size > 32) {
    std::memcpy(out, text.data(), size);
  } else if (size >= 16) {
    copy_ends.operator()<16>();
  } else if (size >= 8) {
    copy_ends.operator()<8>();
  } else if (size >= 4) {
    copy_ends.operator()<4>();
  } else if (size > 0) {
    out[size / 2] = text[size / 2];
    copy_ends.operator()<1>();
  }
}

/// Holds strings at addresses that last until clear().
class Arena {
 public:
  [[nodiscard]] char* allocate(std::size_t bytes) {
    if (bytes >= free_) [[unlikely]]
      add_block(bytes);
    free_ -= bytes;
    return std::exchange(next_, next_ + bytes);
  }
  [[nodiscard]] std::string_view copy(std::string_view text) {
    char* bytes = allocate(text.size());
    copy_short(text, bytes);
    return {bytes, text.size()};
  }
  /// Keeps the last block for reuse.
  void clear();

 private:
  void add_block(std::size_t bytes);

  std::vector<Buffer<char>> blocks_;
  char* next_ = nullptr;
  std::size_t free_ = 0;
};

}  // namespace tallystick
