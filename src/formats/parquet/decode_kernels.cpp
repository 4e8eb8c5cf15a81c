#include "formats/parquet/decode_kernels.h"

#include <algorithm>

#include "base/bit_tables.h"
#include "base/numbers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "formats/parquet/decode_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tallystick::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Words = hn::CappedTag<std::uint32_t, 16>;

/// Unpacks one register of numbers. Each lies in one 32-bit word of the input, or across two.
class Unpacker {
 public:
  HWY_INLINE Unpacker(unsigned width, unsigned first_bit) {
    const Words d;
    const auto bits = hn::MulAdd(hn::Iota(d, 0), hn::Set(d, width), hn::Set(d, first_bit));
    const auto words = hn::ShiftRight<5>(bits);
    const auto last_lane = hn::Set(d, static_cast<std::uint32_t>(hn::Lanes(d) - 1));
    low_words_ = hn::IndicesFromVec(d, words);
    high_words_ = hn::IndicesFromVec(d, hn::Min(hn::Add(words, hn::Set(d, 1)), last_lane));
    right_ = hn::And(bits, hn::Set(d, 31));
    left_ = hn::Sub(hn::Set(d, 31), right_);
    mask_ = hn::Set(d, static_cast<std::uint32_t>((std::uint64_t{1} << width) - 1));
  }

  HWY_INLINE void operator()(const std::uint8_t* packed, Code* out) const {
    const Words d;
    const auto words = hn::BitCast(d, hn::LoadU(hn::Repartition<std::uint8_t, Words>(), packed));
    const auto low = hn::Shr(hn::TableLookupLanes(words, low_words_), right_);
    const auto high = hn::Shl(hn::TableLookupLanes(hn::Add(words, words), high_words_), left_);
    hn::StoreU(hn::And(hn::Or(low, high), mask_), d, out);
  }

 private:
  decltype(hn::IndicesFromVec(Words(), hn::Zero(Words()))) low_words_, high_words_;
  hn::Vec<Words> right_, left_, mask_;
};

void unpack(const std::uint8_t* packed, unsigned width, std::size_t count, Code* out) {
  // Four numbers may end in the middle of a byte, so a step takes two registers.
  const std::size_t lanes = hn::Lanes(Words());
  const Unpacker first(width, 0);
  const Unpacker second(width, lanes * width % 8);
  for (std::size_t i = 0; i < count; i += 2 * lanes, packed += lanes * width / 4) {
    first(packed, out + i);
    second(packed + lanes * width / 8, out + i + lanes);
  }
}

Code greatest(const Code* codes, std::size_t count) {
  const Words d;
  auto result = hn::Zero(d);
  std::size_t i = 0;
  for (const std::size_t n = hn::Lanes(d); i + 4 * n <= count; i += 4 * n) {
    const auto first = hn::Max(hn::LoadU(d, codes + i), hn::LoadU(d, codes + i + n));
    const auto second = hn::Max(hn::LoadU(d, codes + i + 2 * n), hn::LoadU(d, codes + i + 3 * n));
    result = hn::Max(result, hn::Max(first, second));
  }
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d))
    result = hn::Max(result, hn::LoadU(d, codes + i));
  return hn::ReduceMax(d, hn::Max(result, hn::LoadN(d, codes + i, count - i)));
}

template <typename T>
HWY_INLINE void spread(const T* values, const std::uint64_t* bitmap, std::size_t rows, T filler,
                       T* out) {
  const hn::CappedTag<T, 16> d;
  for (std::size_t row = 0; row < rows; row += hn::Lanes(d)) {
    const std::uint64_t word = bitmap[row / 64] >> (row % 64);
    const auto mask = hn::LoadMaskBits(d, reinterpret_cast<const std::uint8_t*>(&word));
#if HWY_TARGET <= HWY_AVX3
    const auto moved = hn::Expand(hn::LoadU(d, values), mask);
#else
    // Highway's own takes many times as long.
    static_assert(HWY_MAX_BYTES / sizeof(T) <= 8);
    const auto places =
        hn::LoadU(hn::Rebind<std::uint8_t, decltype(d)>(), kSetBitsBelow[word & 0xFF].data());
    const auto moved =
        hn::TableLookupLanes(hn::LoadU(d, values), hn::IndicesFromVec(d, hn::PromoteTo(d, places)));
#endif
    hn::StoreU(hn::IfThenElse(mask, moved, hn::Set(d, filler)), d, out + row);
    values += hn::CountTrue(d, mask);
  }
}

void spread32(const std::uint32_t* values, const std::uint64_t* bitmap, std::size_t rows,
              std::uint32_t filler, std::uint32_t* out) {
  spread(values, bitmap, rows, filler, out);
}

void spread64(const std::uint64_t* values, const std::uint64_t* bitmap, std::size_t rows,
              std::uint64_t filler, std::uint64_t* out) {
  spread(values, bitmap, rows, filler, out);
}

void flag_nulls(const std::uint64_t* bitmap, std::size_t rows, std::uint8_t* out) {
  const hn::CappedTag<std::uint8_t, 64> d;
  for (std::size_t row = 0; row < rows; row += hn::Lanes(d)) {
    const std::uint64_t word = bitmap[row / 64] >> (row % 64);
    const auto mask = hn::LoadMaskBits(d, reinterpret_cast<const std::uint8_t*>(&word));
    hn::StoreU(hn::IfThenZeroElse(mask, hn::Set(d, 1)), d, out + row);
  }
}

}  // namespace tallystick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallystick {
namespace {

void unpack_plainly(const std::uint8_t* packed, unsigned width, std::size_t count, Code* out) {
  const std::uint64_t mask = (std::uint64_t{1} << width) - 1;
  for (std::size_t i = 0, bit = 0; i < count; ++i, bit += width) {
    out[i] = load_unaligned<std::uint64_t>(packed + bit / 8) >> (bit % 8) & mask;
  }
}

Code greatest_plainly(const Code* codes, std::size_t count) {
  return count == 0 ? 0 : *std::max_element(codes, codes + count);
}

void flag_nulls_plainly(const std::uint64_t* bitmap, std::size_t rows, std::uint8_t* out) {
  for (std::size_t row = 0; row < rows; ++row) out[row] = has_bit(bitmap, row) ? 0 : 1;
}

}  // namespace

HWY_EXPORT(unpack);
HWY_EXPORT(greatest);
HWY_EXPORT(spread32);
HWY_EXPORT(spread64);
HWY_EXPORT(flag_nulls);

DecodeKernels decode_kernels(bool use_simd) {
  if (!use_simd) {
    return {unpack_plainly, greatest_plainly, spread_plainly<std::uint32_t>,
            spread_plainly<std::uint64_t>, flag_nulls_plainly};
  }
  // Until a target is chosen, the pointers below would lead to the code that chooses one.
  static_cast<void>(HWY_DYNAMIC_DISPATCH(greatest)(nullptr, 0));
  return {HWY_DYNAMIC_POINTER(unpack), HWY_DYNAMIC_POINTER(greatest), HWY_DYNAMIC_POINTER(spread32),
          HWY_DYNAMIC_POINTER(spread64), HWY_DYNAMIC_POINTER(flag_nulls)};
}

}  // namespace tallystick
#endif
