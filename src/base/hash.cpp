#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <random>

namespace tallystick {
namespace {

std::uint64_t draw_secret() {
  std::random_device device;
  return (std::uint64_t{device()} << 32) | device();
}

}  // namespace

Hasher::Hasher() {
  static const std::array kSecrets = {draw_secret(), draw_secret()};
  first_ = kSecrets[0];
  second_ = kSecrets[1];
}

std::uint64_t Hasher::operator()(std::string_view bytes) const {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), first_);
}

std::uint64_t stable_hash(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace tallystick
