#include "formats/parquet/hybrid_decoder.h"

#include <random>
#include <vector>

#include "each_target.h"

namespace tallystick {
namespace {

/// Random runs of both kinds, written one bit at a time.
struct Encoded {
  Encoded(unsigned width, std::uint32_t seed) {
    std::mt19937 random(seed);
    const auto draw = [&] {
      return static_cast<Code>(random() & ((std::uint64_t{1} << width) - 1));
    };
    for (int run = 0; run < 40; ++run) {
      const bool is_packed = random() % 2 == 0;
      const std::size_t length = 1 + random() % (is_packed ? 20 : 300);
      std::size_t header = length * 2 + (is_packed ? 1 : 0);
      for (; header > 127; header >>= 7) bytes.push_back(header | 128);
      bytes.push_back(header);
      const std::size_t start = bytes.size();
      bytes.resize(start + (is_packed ? length * width : (width + 7) / 8), 0);
      for (std::size_t i = 0; i < (is_packed ? length * 8 : 1); ++i) {
        const Code number = draw();
        numbers.insert(numbers.end(), is_packed ? 1 : length, number);
        for (std::size_t bit = 0, at = i * width; bit < width; ++bit, ++at)
          bytes[start + at / 8] |= (number >> bit & 1) << at % 8;
      }
    }
  }

  Buffer<std::uint8_t> bytes;
  std::vector<Code> numbers;
};

TEST(HybridDecoder, ReadsEveryWidthInPiecesOfAnySize) {
  for_each_target([] {
    for (unsigned width = 0; width <= 32; ++width) {
      for (const bool use_simd : {false, true}) {
        const Encoded encoded(width, width);
        HybridDecoder decoder(encoded.bytes, width);
        Buffer<Code> out(encoded.numbers.size());
        for (std::size_t at = 0, step = 1; at < out.size(); at += step, step = step * 7 % 311) {
          decoder.read(std::min(step, out.size() - at), &out[at], decode_kernels(use_simd));
        }
        ASSERT_EQ(std::vector(out.begin(), out.end()), encoded.numbers) << "width " << width;
      }
    }
  });
}

TEST(HybridDecoder, ReadsLevelsAsABitmap) {
  for (std::uint32_t seed = 0; seed < 50; ++seed) {
    const Encoded encoded(1, seed);
    Buffer<std::uint8_t> bitmap;
    ASSERT_TRUE(HybridDecoder(encoded.bytes, 1).read_bitmap(encoded.numbers.size(), bitmap));
    for (std::size_t i = 0; i < encoded.numbers.size(); ++i)
      ASSERT_EQ(bitmap[i / 8] >> i % 8 & 1U, encoded.numbers[i]);
  }
}

TEST(HybridDecoder, RefusesBytesThatEndEarly) {
  const Encoded encoded(9, 1);
  Buffer<Code> out(encoded.numbers.size());
  for (std::size_t size = 0; size < encoded.bytes.size(); ++size) {
    HybridDecoder decoder({encoded.bytes.data(), size}, 9);
    ASSERT_THROW(decoder.read(out.size(), out.data(), decode_kernels(true)), Error);
  }
}

TEST(DecodeKernels, AgreeWithTheirPlainTwins) {
  for_each_target([] {
    std::mt19937_64 random(1);
    for (const std::size_t rows : {1, 15, 16, 17, 63, 64, 65, 1000, 4096}) {
      Buffer<std::uint64_t> values(rows);
      Buffer<std::uint64_t> bitmap(64);
      for (std::uint64_t& value : values) value = random();
      for (std::uint64_t& word : bitmap) word = random();
      const auto* narrow = reinterpret_cast<const std::uint32_t*>(values.data());
      const auto results = [&](const DecodeKernels& kernels) {
        Buffer<std::uint32_t> out32(rows);
        Buffer<std::uint64_t> out64(rows);
        Buffer<std::uint8_t> flags(rows);
        kernels.spread32(narrow, bitmap.data(), rows, 7, out32.data());
        kernels.spread64(values.data(), bitmap.data(), rows, 7, out64.data());
        kernels.flag_nulls(bitmap.data(), rows, flags.data());
        return std::tuple(std::vector(out32.begin(), out32.end()),
                          std::vector(out64.begin(), out64.end()),
                          std::vector(flags.begin(), flags.end()), kernels.greatest(narrow, rows));
      };
      ASSERT_EQ(results(decode_kernels(true)), results(decode_kernels(false))) << rows << " rows";
    }
  });
}

}  // namespace
}  // namespace tallystick
