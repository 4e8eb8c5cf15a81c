// A block is its expanded size and then elements: literal bytes, or copies of earlier output.
// Where an element starts depends on the one before it. So every byte is first read, in vectors, as
// if an element started there, and the walk along the true ones then takes two at a step.

#include "formats/parquet/snappy.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/numbers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "formats/parquet/snappy.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tallystick::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Bytes = hn::CappedTag<std::uint8_t, 64>;

/// An element is simple if one move of this many bytes carries it out.
constexpr std::size_t kMove = 32;
constexpr std::size_t kStretch = 2048;

/// What would start at each byte of a stretch of the block.
struct Elements {
  static constexpr std::size_t kRoom = kStretch + 128;
  alignas(64) std::array<std::uint8_t, kRoom> size;       ///< In the block. 0 unless it is simple.
  alignas(64) std::array<std::uint8_t, kRoom> pair_size;  ///< With the next. 0 unless both are.
  alignas(64) std::array<std::uint8_t, kRoom> length;     ///< In the output.
  alignas(64) std::array<std::uint16_t, kRoom> distance;  ///< 0 for a literal.
};

HWY_INLINE hn::Vec<Bytes> describe(const std::uint8_t* in, std::size_t at, Elements& elements) {
  const Bytes d;
  const auto all = [&](std::uint8_t value) HWY_ATTR { return hn::Set(d, value); };
  const auto tag = hn::LoadU(d, in + at);
  const auto kind = hn::And(tag, all(3));
  const auto is_literal = hn::Eq(kind, all(0));
  const auto is_near = hn::Eq(kind, all(1));
  const auto upper = hn::ShiftRight<2>(tag);
  const auto length =
      hn::IfThenElse(is_near, hn::Add(hn::And(upper, all(7)), all(4)), hn::Add(upper, all(1)));
  const auto low = hn::IfThenZeroElse(is_literal, hn::LoadU(d, in + at + 1));
  const auto high = hn::IfThenZeroElse(
      is_literal, hn::IfThenElse(is_near, hn::ShiftRight<5>(tag), hn::LoadU(d, in + at + 2)));
  const auto overlaps = hn::AndNot(is_literal, hn::And(hn::Eq(high, all(0)), hn::Lt(low, length)));
  const auto is_hard = hn::Or(hn::Or(hn::Eq(kind, all(3)), hn::Gt(length, all(kMove))), overlaps);
  const auto size =
      hn::IfThenZeroElse(is_hard, hn::Add(hn::IfThenElse(is_literal, length, kind), all(1)));
  hn::Store(size, d, &elements.size[at]);
  hn::Store(length, d, &elements.length[at]);
  hn::StoreInterleaved2(low, high, d, reinterpret_cast<std::uint8_t*>(&elements.distance[at]));
  return size;
}

HWY_INLINE void describe_stretch(const std::uint8_t* in, std::size_t count, Elements& elements) {
  const Bytes d;
  const std::size_t lanes = hn::Lanes(d);
  const auto last_lane = hn::Set(d, static_cast<std::uint8_t>(2 * lanes - 1));
  auto size = describe(in, 0, elements);
  for (std::size_t at = 0; at < count; at += lanes) {
    const auto later = describe(in, at + lanes, elements);
    const auto next = hn::Add(hn::Iota(d, 0), size);
    // After an element that is not simple comes itself, with the size 0.
    const auto next_size =
        hn::TwoTablesLookupLanes(d, size, later, hn::IndicesFromVec(d, hn::Min(next, last_lane)));
    const auto is_hard = hn::Or(hn::Eq(next_size, hn::Zero(d)), hn::Gt(next, last_lane));
    hn::Store(hn::IfThenZeroElse(is_hard, hn::Add(size, next_size)), d, &elements.pair_size[at]);
    size = later;
  }
}

struct Expansion {
  /// Carries out one element of any kind.
  HWY_INLINE bool take_one() {
    const unsigned tag = *in++;
    const unsigned kind = tag & 3;
    std::uint64_t length = (tag >> 2) + 1;
    const std::size_t extra = kind == 0 ? std::max<std::size_t>(length, 60) - 60 : 1 << (kind - 1);
    const std::uint64_t number = load_unaligned<std::uint32_t>(in) & ((1ULL << (8 * extra)) - 1);
    in += extra;
    if (kind == 0 && extra > 0) length = number + 1;
    if (kind == 1) length = (tag >> 2 & 7) + 4;
    if (in > in_end || length > static_cast<std::size_t>(out_end - out)) return false;
    if (kind == 0) {
      if (length > static_cast<std::size_t>(in_end - in)) return false;
      std::memcpy(out, in, length);
      in += length;
    } else {
      const std::uint64_t distance = kind == 1 ? number + (tag >> 5 << 8) : number;
      if (distance == 0 || distance > static_cast<std::size_t>(out - out_begin)) return false;
      // Each move doubles the pattern that repeats.
      const std::uint8_t* const from = out - distance;
      for (std::uint8_t* to = out; to < out + length; to += to - from) move<64>(from, to);
    }
    out += length;
    return true;
  }

  /// Carries out the elements that start in the next `count` bytes, and perhaps one more.
  HWY_INLINE bool take_stretch(std::size_t count, const Elements& elements) {
    const std::uint8_t* const first = in;
    const auto take_simple = [&](std::size_t at) HWY_ATTR {
      const std::size_t distance = elements.distance[at];
      if (distance > static_cast<std::size_t>(out - out_begin)) [[unlikely]]
        return false;
      // The hint keeps this from becoming a branch.
      const bool is_literal = __builtin_expect_with_probability(distance == 0, 1, 0.5) != 0;
      move<kMove>(is_literal ? first + at + 1 : out - distance, out);
      out += elements.length[at];
      return true;
    };
    std::size_t at = 0;
    while (at < count && out <= out_end) {
      if (const std::size_t pair_size = elements.pair_size[at]; pair_size != 0) [[likely]] {
        if (!take_simple(at) || !take_simple(at + elements.size[at])) return false;
        at += pair_size;
      } else {
        if (elements.size[at] != 0 && !take_simple(at)) return false;
        in = first + at + elements.size[at];
        if (out > out_end || !take_one()) return false;
        at = in - first;
      }
    }
    in = first + at;
    return out <= out_end;
  }

  /// The ranges may overlap.
  template <std::size_t kBytes>
  static HWY_INLINE void move(const std::uint8_t* from, std::uint8_t* to) {
    const hn::CappedTag<std::uint8_t, kBytes> d;
    constexpr std::size_t kLanes = hn::MaxLanes(d);
    for (std::size_t i = 0; i < kBytes; i += kLanes) hn::StoreU(hn::LoadU(d, from + i), d, to + i);
  }

  const std::uint8_t* in;
  const std::uint8_t* in_end;
  std::uint8_t* out_begin;
  std::uint8_t* out;
  std::uint8_t* out_end;
};

bool expand_elements(std::span<const std::uint8_t> in, std::span<std::uint8_t> out) {
  // The second of a pair must start within the block, and a simple element is no longer than this.
  constexpr std::ptrdiff_t kTail = kMove + 2;
  Expansion state{in.data(), in.data() + in.size(), out.data(), out.data(),
                  out.data() + out.size()};
  Elements elements;
  while (state.in_end - state.in > kTail) {
    const std::size_t count = std::min<std::size_t>(kStretch, state.in_end - state.in - kTail);
    describe_stretch(state.in, count, elements);
    if (!state.take_stretch(count, elements)) return false;
  }
  while (state.in < state.in_end) {
    if (!state.take_one()) return false;
  }
  return state.in == state.in_end && state.out == state.out_end;
}

}  // namespace tallystick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallystick {

HWY_EXPORT(expand_elements);

bool expand_snappy(std::span<const std::uint8_t> block, Buffer<std::uint8_t>& out) {
  constexpr std::size_t kGreatestRatio = 22;  // Three bytes can copy 64.
  std::uint64_t size = 0;
  for (std::size_t i = 0; i < std::min<std::size_t>(block.size(), 5); ++i) {
    size |= std::uint64_t{block[i] & 0x7FU} << (7 * i);
    if (block[i] >= 0x80) continue;
    if (size > std::min<std::uint64_t>(block.size() * kGreatestRatio, INT32_MAX)) return false;
    out.clear();
    out.resize(size);
    return HWY_DYNAMIC_DISPATCH(expand_elements)(block.subspan(i + 1), out);
  }
  return false;
}

}  // namespace tallystick
#endif
