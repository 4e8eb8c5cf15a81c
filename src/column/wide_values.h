#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "column/data_type.h"
#include "column/decimal.h"

namespace tallystick {

// Int128, UInt128, UUID, IPv6 and decimals of more than 18 digits lie in vectors as 16 bytes that
// sort as ClickHouse sorts their values: big-endian, with the sign bit flipped if there is one,
// and a UUID with its second half first. Their bits are the number as it is written.

[[nodiscard]] WideDecimal to_wide(UInt128 bits, const DataType& type);
/// 0 if `stored` is none.
[[nodiscard]] UInt128 from_wide(std::string_view stored, const DataType& type);

/// Turns the bits into what ClickHouse holds in memory, and so hashes and sends. It turns those
/// back too.
[[nodiscard]] UInt128 swap_wire_order(UInt128 bits, const DataType& type);

/// An IPv4 address among those of IPv6.
inline constexpr UInt128 kMappedIpv4 = UInt128{0xFFFF} << 32;

/// For those types but Decimal, and for IPv4.
[[nodiscard]] std::optional<UInt128> parse_bits(std::string_view text, TypeId type);
void append_bits(UInt128 bits, TypeId type, std::string& out);

}  // namespace tallystick
