#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "formats/parquet/decode_kernels.h"

namespace tallystick {

/// Reads Parquet's mix of repeated and bit-packed numbers from padded memory.
/// It throws if the bytes end before the numbers do.
class HybridDecoder {
 public:
  HybridDecoder() = default;
  HybridDecoder(std::span<const std::uint8_t> bytes, unsigned width);

  /// How often the next number is known to stand in a row. It is 0 among packed numbers.
  [[nodiscard]] std::size_t repeats_ahead();
  void read(std::size_t count, Code* out, const DecodeKernels& kernels);

  /// Reads the first `count` numbers, which are 1 bit wide, as a bitmap.
  /// Returns false, and leaves `bitmap` alone, if one run of ones covers them all.
  bool read_bitmap(std::size_t count, Buffer<std::uint8_t>& bitmap);

 private:
  void start_run();

  const std::uint8_t* next_ = nullptr;
  const std::uint8_t* end_ = nullptr;
  unsigned width_ = 0;

  std::size_t left_ = 0;                  ///< In the current run.
  const std::uint8_t* packed_ = nullptr;  ///< Null if the run repeats `value_`.
  std::size_t unpacked_ = 0;
  Code value_ = 0;
};

}  // namespace tallystick
