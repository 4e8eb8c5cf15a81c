#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "aggregates/state_bytes.h"
#include "base/buffer.h"
#include "base/numbers.h"

namespace tallystick {

/// Many sums of doubles, each exact, and rounded once when it is read. No bit is ever dropped, so
/// the order of the additions cannot matter.
///
/// A sum is a 128-bit integer and an exponent. What would not fit there moves to a fixed-point
/// accumulator that spans all doubles, which only the sums that need one get.
class ExactSums {
 public:
  void resize(std::size_t count) { sums_.resize(count, {}); }

  void add(std::size_t index, double value) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    const int biased = static_cast<int>(bits >> 52) & 0x7FF;
    auto mantissa = static_cast<std::int64_t>(bits & ((std::uint64_t{1} << 52) - 1));
    Sum& sum = sums_[index];
    if (biased == 0x7FF) [[unlikely]] {
      sum.specials |= mantissa != 0 ? kNan : (value > 0 ? kPlusInfinity : kMinusInfinity);
      return;
    }
    if (biased != 0) mantissa |= std::int64_t{1} << 52;
    const std::int64_t sign = static_cast<std::int64_t>(bits) >> 63;
    mantissa = (mantissa ^ sign) - sign;
    const int exponent = std::max(biased, 1) - 1075;
    const auto shift = static_cast<unsigned>(mantissa == 0 ? 0 : exponent - sum.exponent);
    Int128 total = 0;
    if (shift <= 72 && !__builtin_add_overflow(sum.mantissa, Int128{mantissa} << shift, &total))
        [[likely]] {
      sum.mantissa = total;
    } else {
      add(index, mantissa, exponent);
    }
  }
  /// Adds `mantissa` times two to the power of `exponent`, which is from -1074 to 1150.
  void add(std::size_t index, Int128 mantissa, int exponent);
  void merge(std::size_t index, const ExactSums& other, std::size_t other_index);

  /// Equal sums are written as equal bytes: flags for the sign, NaN and the infinities, the
  /// exponent of the least bit that is set, and the bits from there on, seven a byte.
  void write(std::size_t index, StateWriter& out) const;
  void read(std::size_t index, StateReader& in);

  /// The nearest double to the sum times two to the power of `scale`.
  [[nodiscard]] double rounded(std::size_t index, int scale = 0) const;

 private:
  /// Two's complement, least limb first, in units of the least double.
  using Wide = std::array<std::uint64_t, 36>;
  enum Special : std::uint8_t { kNan = 1, kPlusInfinity = 2, kMinusInfinity = 4 };
  struct [[gnu::packed, gnu::aligned(8)]] Sum {
    Int128 mantissa = 0;
    std::uint32_t wide = 0;  ///< One more than its place in `wides_`, or 0.
    std::int16_t exponent = 0;
    std::uint8_t specials = 0;
  };

  Wide& wide_of(Sum& sum);

  Buffer<Sum> sums_;
  Buffer<Wide> wides_;
};

}  // namespace tallystick
