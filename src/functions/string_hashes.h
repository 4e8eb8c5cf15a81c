#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tallystick {

// People shard by these values, so they are ClickHouse's and must not change.

/// CityHash64 in its version 1.0.2. Libraries carry later ones, which give other values.
[[nodiscard]] std::uint64_t city_hash(std::string_view bytes);
/// The same version, in 128 bits: the low half and the high one.
[[nodiscard]] std::array<std::uint64_t, 2> wide_city_hash(std::string_view bytes);
/// How that makes one word of two.
[[nodiscard]] std::uint64_t city_fold(std::uint64_t low, std::uint64_t high);
/// SipHash-2-4 with a key of zeros.
[[nodiscard]] std::uint64_t sip_hash(std::string_view bytes);

}  // namespace tallystick
