#include "functions/string_hashes.h"

#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "base/numbers.h"

namespace tallystick {
namespace {

using std::rotr;
using Word = std::uint64_t;
using Text = std::string_view;
constexpr std::array<Word, 4> kPrimes = {0xc3a5c85c97cb3127, 0xb492b66fbe98f273, 0x9ae16a3b2f90404f,
                                         0xc949d7c7509e6557};

Word stir(Word value) { return value ^ (value >> 47); }

/// A negative offset counts from the end.
Word word_at(Text bytes, int offset) {
  return load_unaligned<Word>((offset < 0 ? bytes.end() : bytes.begin()) + offset);
}

Word city_up_to_16(Text bytes) {
  const Word size = bytes.size();
  if (size > 8) {
    const Word last = word_at(bytes, -8);
    return city_fold(word_at(bytes, 0), rotr(last + size, static_cast<int>(size))) ^ last;
  }
  if (size >= 4) {
    const Word first = load_unaligned<std::uint32_t>(bytes.begin());
    return city_fold(size + first * 8, load_unaligned<std::uint32_t>(bytes.end() - 4));
  }
  if (size == 0) return kPrimes[2];
  const auto byte = [&](std::size_t i) -> Word { return static_cast<std::uint8_t>(bytes[i]); };
  return stir((byte(0) + byte(size / 2) * 256) * kPrimes[2] ^
              (size + byte(size - 1) * 4) * kPrimes[3]) *
         kPrimes[2];
}

Word city_up_to_32(Text bytes) {
  const Word first = word_at(bytes, 0) * kPrimes[1];
  const Word second = word_at(bytes, 8);
  const Word last = word_at(bytes, -8) * kPrimes[2];
  return city_fold(rotr(first - second, 43) + rotr(last, 30) + word_at(bytes, -16) * kPrimes[0],
                   first + rotr(second ^ kPrimes[3], 20) - last + bytes.size());
}

struct Lanes {
  Word low;
  Word high;
};

Word city_up_to_64(Text bytes) {
  const auto absorb = [&](int offset, Word seed) -> Lanes {
    const Word two = seed + word_at(bytes, offset + 8);
    const Word three = two + word_at(bytes, offset + 16);
    const Word last = word_at(bytes, offset + 24);
    return {three + last, rotr(seed + last, 52) + rotr(three, 31) + rotr(seed, 37) + rotr(two, 7)};
  };
  const Lanes front =
      absorb(0, word_at(bytes, 0) + (bytes.size() + word_at(bytes, -16)) * kPrimes[0]);
  const Lanes back = absorb(-32, word_at(bytes, 16) + word_at(bytes, -32));
  const Word crossed =
      stir((front.low + back.high) * kPrimes[2] + (back.low + front.high) * kPrimes[0]);
  return stir(crossed * kPrimes[0] + front.high) * kPrimes[2];
}

Word city_long(Text bytes) {
  const auto absorb = [&](int offset, Lanes seed) -> Lanes {
    const Word one = seed.low + word_at(bytes, offset);
    const Word three = one + word_at(bytes, offset + 8) + word_at(bytes, offset + 16);
    const Word last = word_at(bytes, offset + 24);
    return {three + last, rotr(seed.high + one + last, 21) + rotr(three, 44) + one};
  };
  const Word prime = kPrimes[1];
  Word middle = word_at(bytes, -16) ^ prime;
  Lanes front = absorb(-64, {bytes.size(), middle});
  Lanes back = absorb(-32, {bytes.size() * prime, kPrimes[0]});
  Word right = (word_at(bytes, -56) ^ kPrimes[0]) + stir(front.high) * prime;
  Word left = rotr(right + word_at(bytes, 0), 39) * prime;
  middle = rotr(middle, 33) * prime;
  for (; bytes.size() > 64; bytes.remove_prefix(64)) {
    const Word next_right =
        rotr(left + middle + front.low + word_at(bytes, 16), 37) * prime ^ back.high;
    middle = rotr(middle + front.high + word_at(bytes, 48), 42) * prime ^ front.low;
    left = rotr(std::exchange(right, next_right) ^ back.low, 33);
    front = absorb(0, {front.high * prime, right + back.low});
    back = absorb(32, {left + back.high, middle});
  }
  return city_fold(city_fold(front.low, back.low) + stir(middle) * prime + right,
                   city_fold(front.high, back.high) + left);
}

}  // namespace

Word city_fold(Word low, Word high) {
  constexpr Word kFactor = 0x9ddfea08eb382d69;
  return stir((high ^ stir((low ^ high) * kFactor)) * kFactor) * kFactor;
}

Word city_hash(Text bytes) {
  if (bytes.size() <= 32) return bytes.size() <= 16 ? city_up_to_16(bytes) : city_up_to_32(bytes);
  return bytes.size() <= 64 ? city_up_to_64(bytes) : city_long(bytes);
}

Word sip_hash(Text bytes) {
  std::array<Word, 4> state = {0x736f6d6570736575, 0x646f72616e646f6d, 0x6c7967656e657261,
                               0x7465646279746573};
  const auto mix = [&](std::size_t sum, std::size_t turned, int bits) {
    state[sum] += state[turned];
    state[turned] = std::rotl(state[turned], bits) ^ state[sum];
  };
  const auto absorb = [&](Word word, int rounds) {
    state[3] ^= word;
    for (; rounds > 0; --rounds) {
      mix(0, 1, 13);
      mix(2, 3, 16);
      state[0] = std::rotl(state[0], 32);
      mix(0, 3, 21);
      mix(2, 1, 17);
      state[2] = std::rotl(state[2], 32);
    }
    state[0] ^= word;
  };
  Word last = Word{bytes.size()} << 56;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) absorb(word_at(bytes, 0), 2);
  if (!bytes.empty()) std::memcpy(&last, bytes.data(), bytes.size());
  absorb(last, 2);
  state[2] ^= 0xff;
  absorb(0, 4);
  return state[0] ^ state[1] ^ state[2] ^ state[3];
}

}  // namespace tallystick
