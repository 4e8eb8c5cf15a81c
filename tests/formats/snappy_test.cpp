#include "formats/parquet/snappy.h"

#include <arrow/util/compression.h>

#include <optional>
#include <random>
#include <vector>

#include "each_target.h"

namespace tallystick {
namespace {

using Bytes = std::vector<std::uint8_t>;

/// Elements of every kind and spelling, which no one compressor would write.
Bytes random_block(std::mt19937& random, int elements) {
  Bytes body;
  std::size_t size = 0;
  const auto put = [&](std::size_t number, std::size_t bytes) {
    for (std::size_t i = 0; i < bytes; ++i) body.push_back(number >> (8 * i));
  };
  for (int i = 0; i < elements; ++i) {
    const unsigned kind = size == 0 ? 0 : random() % (random() % 9 == 0 ? 4 : 3);
    std::size_t length = 1 + random() % (random() % 5 == 0 ? 64 : 12);
    const std::size_t reach = random() % 4 == 0 ? 40 : (kind == 1 ? 2047 : 65535);
    const std::size_t distance = 1 + random() % std::clamp<std::size_t>(size, 1, reach);
    if (kind == 0) {
      if (random() % 200 == 0) length += random() % 5000;
      const std::size_t extra = length > 60 || random() % 50 == 0 ? 2 + random() % 3 : 0;
      put((extra > 0 ? 59 + extra : length - 1) << 2, 1);
      put(length - 1, extra);
      for (std::size_t byte = 0; byte < length; ++byte) put(random(), 1);
    } else if (kind == 1) {
      length = 4 + length % 8;
      put(1 | (length - 4) << 2 | distance >> 8 << 5, 1);
      put(distance, 1);
    } else {
      put(kind | (length - 1) << 2, 1);
      put(distance, kind == 2 ? 2 : 4);
    }
    size += length;
  }
  Bytes block;
  for (; size > 127; size >>= 7) block.push_back(size | 128);
  block.push_back(size);
  block.insert(block.end(), body.begin(), body.end());
  return block;
}

std::optional<Bytes> ours(const Bytes& block) {
  Buffer<std::uint8_t> padded;
  padded.append(block);
  Buffer<std::uint8_t> out;
  if (!expand_snappy(padded, out)) return std::nullopt;
  return Bytes(out.begin(), out.end());
}

std::optional<Bytes> theirs(const Bytes& block) {
  Bytes out(1 << 18);
  const auto size = (*arrow::util::Codec::Create(arrow::Compression::SNAPPY))
                        ->Decompress(std::ssize(block), block.data(), std::ssize(out), out.data());
  if (!size.ok()) return std::nullopt;
  out.resize(*size);
  return out;
}

TEST(Snappy, AgreesWithTheLibraryOnWholeAndDamagedBlocks) {
  for_each_target([] {
    for (std::uint32_t seed = 0; seed < 200; ++seed) {
      SCOPED_TRACE(seed);
      std::mt19937 random(seed);
      const Bytes block = random_block(random, static_cast<int>(random() % (seed * 15 + 1)));
      ASSERT_TRUE(ours(block).has_value());
      ASSERT_EQ(ours(block), theirs(block));
      for (int round = 0; round < 9; ++round) {
        Bytes damaged = block;
        const std::size_t at = random() % block.size();
        if (round % 3 == 0) damaged.resize(at);
        if (round % 3 == 1) damaged[at] = random();
        if (round % 3 == 2) damaged.push_back(random());
        ASSERT_EQ(ours(damaged), theirs(damaged));
      }
    }
  });
}

}  // namespace
}  // namespace tallystick
