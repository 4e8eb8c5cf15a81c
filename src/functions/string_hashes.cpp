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

/// Takes in the 32 bytes from `offset` on.
Lanes city_absorb(Text bytes, int offset, Lanes seed) {
  const Word one = seed.low + word_at(bytes, offset);
  const Word three = one + word_at(bytes, offset + 8) + word_at(bytes, offset + 16);
  const Word last = word_at(bytes, offset + 24);
  return {three + last, rotr(seed.high + one + last, 21) + rotr(three, 44) + one};
}

struct CityState {
  Word left;
  Word middle;
  Word right;
  Lanes front;
  Lanes back;

  /// Takes in the first 64 bytes.
  void absorb(Text bytes) {
    const Word prime = kPrimes[1];
    const Word next_right =
        rotr(left + middle + front.low + word_at(bytes, 16), 37) * prime ^ back.high;
    middle = rotr(middle + front.high + word_at(bytes, 48), 42) * prime ^ front.low;
    left = rotr(std::exchange(right, next_right) ^ back.low, 33);
    front = city_absorb(bytes, 0, {front.high * prime, right + back.low});
    back = city_absorb(bytes, 32, {left + back.high, middle});
  }
};

Word city_long(Text bytes) {
  const Word prime = kPrimes[1];
  CityState state{};
  auto& [left, middle, right, front, back] = state;
  middle = word_at(bytes, -16) ^ prime;
  front = city_absorb(bytes, -64, {bytes.size(), middle});
  back = city_absorb(bytes, -32, {bytes.size() * prime, kPrimes[0]});
  right = (word_at(bytes, -56) ^ kPrimes[0]) + stir(front.high) * prime;
  left = rotr(right + word_at(bytes, 0), 39) * prime;
  middle = rotr(middle, 33) * prime;
  for (; bytes.size() > 64; bytes.remove_prefix(64)) state.absorb(bytes);
  return city_fold(city_fold(front.low, back.low) + stir(middle) * prime + right,
                   city_fold(front.high, back.high) + left);
}

Lanes wide_city_short(Text bytes, Lanes seed) {
  const Word prime = kPrimes[1];
  Lanes other{};
  if (bytes.size() <= 16) {
    seed.low = stir(seed.low * prime) * prime;
    other.low = seed.high * prime + city_up_to_16(bytes);
    other.high = stir(seed.low + (bytes.size() >= 8 ? word_at(bytes, 0) : other.low));
  } else {
    other.low = city_fold(word_at(bytes, -8) + prime, seed.low);
    other.high = city_fold(seed.high + bytes.size(), other.low + word_at(bytes, -16));
    seed.low += other.high;
    for (; bytes.size() > 16; bytes.remove_prefix(16)) {
      for (const auto& [lanes, offset] : {std::pair(&seed, 0), std::pair(&other, 8)}) {
        lanes->low = (lanes->low ^ stir(word_at(bytes, offset) * prime) * prime) * prime;
        lanes->high ^= lanes->low;
      }
    }
  }
  const Word first = city_fold(seed.low, other.low);
  const Word second = city_fold(other.high, seed.high);
  return {first ^ second, city_fold(second, first)};
}

Lanes wide_city_long(Text bytes, Lanes seed) {
  const Word prime = kPrimes[1];
  CityState state{seed.low, seed.high, bytes.size() * prime};
  auto& [left, middle, right, front, back] = state;
  front.low = rotr(middle ^ prime, 49) * prime + word_at(bytes, 0);
  front.high = rotr(front.low, 42) * prime + word_at(bytes, 8);
  back = {rotr(middle + right, 35) * prime + left, rotr(left + word_at(bytes, 88), 53) * prime};
  const std::size_t tail = bytes.size() % 128;
  for (Text rest = bytes; rest.size() > tail; rest.remove_prefix(64)) state.absorb(rest);
  middle += rotr(back.low, 37) * kPrimes[0] + right;
  left += rotr(front.low + right, 49) * kPrimes[0];
  for (int offset = -32; -offset - 32 < static_cast<int>(tail); offset -= 32) {
    middle = rotr(middle - left, 42) * kPrimes[0] + front.high;
    back.low += word_at(bytes, offset + 16);
    left = rotr(left, 49) * kPrimes[0] + back.low;
    back.low += front.low;
    front = city_absorb(bytes, offset, front);
  }
  left = city_fold(left, front.low);
  middle = city_fold(middle, back.low);
  return {city_fold(left + front.high, back.high) + middle,
          city_fold(left + back.high, middle + front.high)};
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

std::array<Word, 2> wide_city_hash(Text bytes) {
  Lanes seed{kPrimes[0], kPrimes[1]};
  if (bytes.size() >= 16) {
    seed = {word_at(bytes, 0) ^ kPrimes[3], word_at(bytes, 8)};
    bytes.remove_prefix(16);
  } else if (bytes.size() >= 8) {
    seed = {word_at(bytes, 0) ^ (bytes.size() * kPrimes[0]), word_at(bytes, -8) ^ kPrimes[1]};
    bytes = {};
  }
  const Lanes hash =
      bytes.size() < 128 ? wide_city_short(bytes, seed) : wide_city_long(bytes, seed);
  return {hash.low, hash.high};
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
