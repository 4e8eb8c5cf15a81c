#pragma once

#include <cstddef>
#include <cstdint>

#include "column/vector.h"

namespace tallystick {

/// The inner loops of Parquet decoding. They read and write within the padding of a Buffer.
/// A bitmap has a bit for each row, which is set where there is a value.
struct DecodeKernels {
  /// Unpacks `count` numbers of `width` bits, up to 32.
  void (*unpack)(const std::uint8_t* packed, unsigned width, std::size_t count, Code* out);
  Code (*greatest)(const Code* codes, std::size_t count);
  /// Puts the values on their rows, and `filler` on the others.
  void (*spread32)(const std::uint32_t* values, const std::uint64_t* bitmap, std::size_t rows,
                   std::uint32_t filler, std::uint32_t* out);
  void (*spread64)(const std::uint64_t* values, const std::uint64_t* bitmap, std::size_t rows,
                   std::uint64_t filler, std::uint64_t* out);
  /// Writes 1 for each row without a value, and 0 for the others.
  void (*flag_nulls)(const std::uint64_t* bitmap, std::size_t rows, std::uint8_t* out);
};

/// For this processor's best instruction set, or the plain twins.
[[nodiscard]] DecodeKernels decode_kernels(bool use_simd);

[[nodiscard]] inline bool has_bit(const std::uint64_t* bitmap, std::size_t row) {
  return (bitmap[row / 64] >> (row % 64) & 1) != 0;
}

template <typename T>
void spread_plainly(const T* values, const std::uint64_t* bitmap, std::size_t rows, T filler,
                    T* out) {
  for (std::size_t row = 0; row < rows; ++row) out[row] = has_bit(bitmap, row) ? *values++ : filler;
}

}  // namespace tallystick
