#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace tallystick {

// Before AVX-512, lanes are moved by a mask's bits through these. Each has a row for each byte.
using BitTable = std::array<std::array<std::uint8_t, 8>, 256>;

/// Where its set bits are, from the lowest.
inline constexpr BitTable kSetBitPlaces = [] {
  BitTable table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    for (unsigned bits = byte, i = 0; bits != 0; bits &= bits - 1)
      table[byte][i++] = std::countr_zero(bits);
  }
  return table;
}();

/// For each bit, how many below it are set.
inline constexpr BitTable kSetBitsBelow = [] {
  BitTable table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    for (unsigned i = 0; i < 8; ++i) table[byte][i] = std::popcount(byte & ((1U << i) - 1));
  }
  return table;
}();

}  // namespace tallystick
