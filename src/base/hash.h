#pragma once

#include <cstdint>
#include <string_view>

#include "base/numbers.h"

namespace tallystick {

/// Hashes with secrets drawn once a process, so that nobody can prepare keys that collide.
/// The values must never be stored or sent.
class Hasher {
 public:
  Hasher();

  [[nodiscard]] std::uint64_t operator()(std::uint64_t low, std::uint64_t high = 0) const {
    // One folded product leaves regular keys in clusters for some secrets; two do not.
    return fold(fold(low ^ first_, high ^ second_), 0x9E3779B97F4A7C15);
  }
  [[nodiscard]] std::uint64_t operator()(std::string_view bytes) const;

 private:
  static std::uint64_t fold(std::uint64_t left, std::uint64_t right) {
    // Written as two products, because GCC 14 passes the halves of one through the stack.
    return (left * right) ^ static_cast<std::uint64_t>(UInt128{left} * right >> 64);
  }

  std::uint64_t first_;
  std::uint64_t second_;
};

/// The same in every process and release, so it may be stored. Keys can be chosen to collide.
[[nodiscard]] std::uint64_t stable_hash(std::string_view bytes, std::uint64_t seed = 0);

}  // namespace tallystick
