#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

namespace tallystick {

using Int128 = __int128;
using UInt128 = unsigned __int128;

static_assert(std::endian::native == std::endian::little);

inline constexpr auto kPowersOfTen = [] {
  std::array<std::int64_t, 19> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

template <typename T>
[[nodiscard]] T load_unaligned(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

/// Rounds toward minus infinity. The divisor is positive.
template <typename T>
[[nodiscard]] constexpr T floor_divide(T value, std::type_identity_t<T> divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

template <typename T>
[[nodiscard]] constexpr bool fits(Int128 value) {
  return value >= std::numeric_limits<T>::min() && value <= std::numeric_limits<T>::max();
}

/// Maps a number to an integer that sorts as it does, with -0 below 0 and NaNs at the ends.
template <typename T>
[[nodiscard]] constexpr std::int64_t to_order_key(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<std::int64_t>(static_cast<double>(value));
    return bits ^ ((bits >> 63) & INT64_MAX);
  } else if constexpr (std::is_same_v<T, std::uint64_t>) {
    return static_cast<std::int64_t>(value) ^ INT64_MIN;
  } else {
    return value;
  }
}

template <typename T>
[[nodiscard]] constexpr T from_order_key(std::int64_t key) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(std::bit_cast<double>(key ^ ((key >> 63) & INT64_MAX)));
  } else {
    return static_cast<T>(std::is_same_v<T, std::uint64_t> ? key ^ INT64_MIN : key);
  }
}

}  // namespace tallystick
