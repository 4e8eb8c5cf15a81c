#include "formats/text/separators.h"

#include <bit>

#include "base/bit_tables.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "formats/text/separators.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tallystick::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Bytes = hn::CappedTag<std::uint8_t, 64>;

/// One bit for each of 64 bytes, set where it is `wanted`.
HWY_INLINE std::uint64_t find_byte(const char* text, char wanted) {
  const Bytes d;
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < 64; i += hn::Lanes(d)) {
    const auto bytes = hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(text) + i);
    bits |= hn::BitsFromMask(d, hn::Eq(bytes, hn::Set(d, static_cast<std::uint8_t>(wanted)))) << i;
  }
  return bits;
}

/// Writes `base` plus the position of each set bit, and up to 16 numbers more.
HWY_INLINE void write_offsets(std::uint64_t bits, std::uint32_t base, std::uint32_t* out) {
#if HWY_TARGET <= HWY_AVX3_DL
  const Bytes d;
  const hn::Repartition<std::uint32_t, Bytes> words;
  const auto mask = hn::LoadMaskBits(d, reinterpret_cast<const std::uint8_t*>(&bits));
  auto positions = hn::Compress(hn::Iota(d, 0), mask);
  for (int left = std::popcount(bits); left > 0; left -= 16, out += 16) {
    const auto first = hn::ResizeBitCast(hn::Rebind<std::uint8_t, decltype(words)>(), positions);
    hn::StoreU(hn::Add(hn::PromoteTo(words, first), hn::Set(words, base)), words, out);
    positions = hn::SlideDownBlocks<1>(d, positions);
  }
#else
  const hn::CappedTag<std::uint32_t, 8> words;
  const hn::Rebind<std::uint8_t, decltype(words)> bytes;
  for (int byte = 0; byte < 8; ++byte, bits >>= 8) {
    const std::uint8_t* places = kSetBitPlaces[bits & 0xFF].data();
    for (std::size_t i = 0; i < 8; i += hn::Lanes(words))
      hn::StoreU(hn::Add(hn::PromoteTo(words, hn::LoadU(bytes, places + i)),
                         hn::Set(words, base + 8 * byte)),
                 words, out + i);
    out += std::popcount(bits & 0xFF);
  }
#endif
}

/// Follows the quotes of a text, 64 bytes at a time.
struct QuoteTracker {
  const char* text;
  std::size_t begin;
  Dialect dialect;
  std::uint64_t inside = 0;  ///< All ones while a field is open.
  std::size_t after_closing = SIZE_MAX;

  [[nodiscard]] bool opens_field(std::size_t at) const {
    if (at == after_closing) return true;  // The second of a doubled quote.
    for (; at > begin; --at) {
      const char before = text[at - 1];
      if (before == dialect.delimiter || before == dialect.line_end) return true;
      if (before != ' ' && before != '\t') return false;
    }
    return true;
  }

  /// The bytes of this block that are within quotes.
  std::uint64_t quoted_bytes(std::size_t block, std::uint64_t quotes) {
    std::uint64_t quoted = inside;
    for (; quotes != 0; quotes &= quotes - 1) {
      const int bit = std::countr_zero(quotes);
      if (inside != 0) {
        after_closing = block + bit + 1;
      } else if (!opens_field(block + bit)) {
        continue;
      }
      inside = ~inside;
      quoted ^= ~std::uint64_t{0} << bit;
    }
    return quoted;
  }
};

std::size_t find_in_blocks(const char* text, std::size_t begin, std::size_t end, Dialect dialect,
                           Buffer<std::uint32_t>& out) {
  constexpr std::size_t kStretch = 4096;
  QuoteTracker tracker{text, begin, dialect};
  std::size_t line_count = 0;
  for (std::size_t block = begin; block < end;) {
    out.reserve(out.size() + kStretch);
    std::uint32_t* next = out.end();
    for (const std::size_t stop = std::min(end, block + kStretch); block < stop; block += 64) {
      std::uint64_t live =
          end - block < 64 ? (std::uint64_t{1} << (end - block)) - 1 : ~std::uint64_t{0};
      if (dialect.has_quotes)
        live &= ~tracker.quoted_bytes(block, find_byte(text + block, '"') & live);
      const std::uint64_t line_ends = find_byte(text + block, dialect.line_end) & live;
      const std::uint64_t separators =
          (find_byte(text + block, dialect.delimiter) & live) | line_ends;
      write_offsets(separators, block, next);
      next += std::popcount(separators);
      line_count += std::popcount(line_ends);
    }
    out.resize(next - out.data());
  }
  return line_count;
}

}  // namespace tallystick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallystick {

HWY_EXPORT(find_in_blocks);

std::size_t find_separators(const char* text, std::size_t begin, std::size_t end,
                            const Dialect& dialect, bool use_simd, Buffer<std::uint32_t>& out) {
  if (use_simd) return HWY_DYNAMIC_DISPATCH(find_in_blocks)(text, begin, end, dialect, out);
  enum : std::uint8_t { kStart, kBare, kQuoted, kClosed } state = kStart;
  std::size_t line_count = 0;
  for (std::size_t at = begin; at < end; ++at) {
    const char c = text[at];
    if (state == kQuoted) {
      if (c == '"') state = kClosed;
    } else if (c == dialect.delimiter || c == dialect.line_end) {
      out.push_back(at);
      line_count += c == dialect.line_end ? 1 : 0;
      state = kStart;
    } else if (c == '"' && dialect.has_quotes && state != kBare) {
      state = kQuoted;
    } else if (state != kStart || (c != ' ' && c != '\t')) {
      state = kBare;
    }
  }
  return line_count;
}

}  // namespace tallystick
#endif
