#include "aggregates/state_bytes.h"

#include <cmath>

#include "base/hash.h"
#include "base/text.h"

namespace tallystick {
namespace {

constexpr char kVersion = 1;

std::uint32_t checksum(std::string_view state, std::string_view kind) {
  return static_cast<std::uint32_t>(stable_hash(state, stable_hash(kind)));
}

}  // namespace

void StateWriter::real(long double value) {
  int exponent = 0;
  const bool is_finite = std::isfinite(value);
  const long double factor = is_finite ? std::frexp(value, &exponent) : value;
  const auto high = static_cast<double>(factor);
  whole(exponent);
  word(std::bit_cast<std::uint64_t>(high));
  word(std::bit_cast<std::uint64_t>(is_finite ? static_cast<double>(factor - high) : 0));
}

UInt128 StateReader::wide_natural() {
  // Nearly all fit a word, where they are put together several times as fast.
  std::uint64_t low = 0;
  for (std::size_t i = 0; i < std::min<std::size_t>(rest_.size(), 9); ++i) {
    const auto next = static_cast<std::uint8_t>(rest_[i]);
    low |= std::uint64_t{next & 0x7FU} << 7 * i;
    if (next >= 0x80) continue;
    rest_.remove_prefix(i + 1);
    return low;
  }
  UInt128 value = 0;
  for (int shift = 0;; shift += 7) {
    const std::uint8_t next = byte();
    require(shift < 126 || next < 4);
    value |= UInt128{next & 0x7FU} << shift;
    if (next < 0x80) return value;
  }
}

long double StateReader::real() {
  const Int128 exponent = whole();
  require(fits<std::int16_t>(exponent));
  const long double high = std::bit_cast<double>(word());
  return std::ldexp(high + std::bit_cast<double>(word()), static_cast<int>(exponent));
}

void StateReader::refuse() { fail(ErrorCode::kIncorrectData, "An aggregate's state is damaged."); }

std::string_view seal_state(std::string_view state, std::string_view kind, Arena& room) {
  const std::uint32_t check = checksum(state, kind);
  const std::size_t size = 1 + state.size() + sizeof(check);
  char* bytes = room.allocate(size);
  bytes[0] = kVersion;
  std::memcpy(std::ranges::copy(state, bytes + 1).out, &check, sizeof(check));
  return {bytes, size};
}

std::string_view unseal_state(std::string_view value, std::string_view kind) {
  if (value.size() > sizeof(std::uint32_t) && value[0] == kVersion) {
    const std::string_view state = value.substr(1, value.size() - 1 - sizeof(std::uint32_t));
    if (load_unaligned<std::uint32_t>(state.end()) == checksum(state, kind)) return state;
  }
  fail(ErrorCode::kIncorrectData,
       "This is not a state of the kind ({}). It is damaged, or was made by another function, from "
       "other types, by a later release or by ClickHouse.",
       printable(kind));
}

}  // namespace tallystick
