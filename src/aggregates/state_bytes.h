#pragma once

#include <string_view>

#include "base/numbers.h"
#include "column/encoding.h"

namespace tallystick {

/// Writes the state of one group. What a release has written, all later ones must read.
class StateWriter {
 public:
  void byte(std::uint8_t value) { bytes_ += static_cast<char>(value); }
  /// Seven bits a byte, the least first. The top bit says that more follow.
  void natural(UInt128 value) {
    for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
    bytes_ += static_cast<char>(value);
  }
  /// With the sign in the least bit.
  void whole(Int128 value) {
    natural(static_cast<UInt128>(value) << 1 ^ static_cast<UInt128>(value >> 127));
  }
  /// Eight bytes, the least first.
  void word(std::uint64_t value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof(value));
  }
  /// As a power of two, and two doubles whose sum is its factor.
  void real(long double value);
  void text(std::string_view value) {
    natural(value.size());
    bytes_ += value;
  }

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  void clear() { bytes_.clear(); }

 private:
  Bytes bytes_;
};

/// Reads what a StateWriter wrote. It trusts nothing, and throws where the bytes make no sense.
class StateReader {
 public:
  explicit StateReader(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] std::uint8_t byte() { return take(1)[0]; }
  [[nodiscard]] UInt128 wide_natural();
  [[nodiscard]] std::uint64_t natural(std::uint64_t most = UINT64_MAX) {
    const UInt128 value = wide_natural();
    require(value <= most);
    return static_cast<std::uint64_t>(value);
  }
  [[nodiscard]] Int128 whole() {
    const UInt128 bits = wide_natural();
    return static_cast<Int128>(bits >> 1 ^ (0 - (bits & 1)));
  }
  /// How many things follow, of which each takes a byte or more.
  [[nodiscard]] std::size_t count() { return natural(rest_.size()); }
  /// Adds a natural number to `total`, which it must not wrap around.
  void add_to(std::uint64_t& total) { total += natural(UINT64_MAX - total); }
  [[nodiscard]] bool flag() { return natural(1) != 0; }
  [[nodiscard]] std::uint64_t word() { return load_unaligned<std::uint64_t>(take(8).data()); }
  [[nodiscard]] long double real();
  [[nodiscard]] std::string_view text() { return take(count()); }

  [[nodiscard]] bool is_at_end() const { return rest_.empty(); }
  static void require(bool holds) {
    if (!holds) [[unlikely]]
      refuse();
  }

 private:
  [[noreturn]] static void refuse();

  std::string_view take(std::size_t size) {
    require(size <= rest_.size());
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  std::string_view rest_;
};

/// A value of the type AggregateFunction: a byte for the format's version, the state, and four
/// bytes of a hash of the state and its `kind` (Aggregate::state_kind).
[[nodiscard]] std::string_view seal_state(std::string_view state, std::string_view kind,
                                          Arena& room);
/// The state within such a value. Throws if it is damaged, or of another kind.
[[nodiscard]] std::string_view unseal_state(std::string_view value, std::string_view kind);

}  // namespace tallystick
