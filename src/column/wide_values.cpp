#include "column/wide_values.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <array>
#include <charconv>

namespace tallystick {

namespace {

using enum TypeId;

constexpr UInt128 kSignBit = UInt128{1} << 127;

UInt128 swap_halves(UInt128 bits) { return bits << 64 | bits >> 64; }

UInt128 swap_bytes(UInt128 bits) {
  return UInt128{__builtin_bswap64(static_cast<std::uint64_t>(bits))} << 64 |
         __builtin_bswap64(static_cast<std::uint64_t>(bits >> 64));
}

UInt128 swap_sort_order(UInt128 bits, const DataType& type) {
  if (type.id == kUuid) return swap_halves(bits);
  return type.is_signed() || type.is_decimal() ? bits ^ kSignBit : bits;
}

template <typename T>
std::optional<UInt128> parse_digits(std::string_view text, int base) {
  T value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  return error == std::errc() && end == text.end() ? std::optional<UInt128>(value) : std::nullopt;
}

std::optional<UInt128> parse_uuid(std::string_view text) {
  std::string digits(text);
  if (text.size() == 36 && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-')
    std::erase(digits, '-');
  return digits.size() == 32 ? parse_digits<UInt128>(digits, 16) : std::nullopt;
}

std::optional<UInt128> parse_address(std::string_view text, int family) {
  UInt128 bytes = 0;
  if (text.find('\0') != std::string_view::npos ||
      inet_pton(family, std::string(text).c_str(), &bytes) != 1)
    return std::nullopt;
  return swap_bytes(bytes) >> (family == AF_INET ? 96 : 0);
}

}  // namespace

WideDecimal to_wide(UInt128 bits, const DataType& type) {
  return std::bit_cast<WideDecimal>(swap_bytes(swap_sort_order(bits, type)));
}

UInt128 from_wide(std::string_view stored, const DataType& type) {
  return stored.size() == sizeof(UInt128)
             ? swap_sort_order(swap_bytes(load_unaligned<UInt128>(stored.data())), type)
             : 0;
}

UInt128 swap_wire_order(UInt128 bits, const DataType& type) {
  return type.id == kUuid ? swap_halves(bits) : (type.id == kIpv6 ? swap_bytes(bits) : bits);
}

std::optional<UInt128> parse_bits(std::string_view text, TypeId type) {
  if (type == kUuid) return parse_uuid(text);
  if (type == kIpv4 || type == kIpv6) {
    if (const std::optional<UInt128> bits = parse_address(text, AF_INET))
      return *bits | (type == kIpv6 ? kMappedIpv4 : 0);
    return type == kIpv6 ? parse_address(text, AF_INET6) : std::nullopt;
  }
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  return type == kInt128 ? parse_digits<Int128>(text, 10) : parse_digits<UInt128>(text, 10);
}

void append_bits(UInt128 bits, TypeId type, std::string& out) {
  if (type == kUuid) {
    std::string digits = fmt::format("{:032x}", bits);
    for (const std::size_t dash : {8, 13, 18, 23}) digits.insert(dash, 1, '-');
    out += digits;
  } else if (type == kIpv4 || type == kIpv6) {
    const UInt128 bytes = swap_bytes(bits << (type == kIpv4 ? 96 : 0));
    std::array<char, INET6_ADDRSTRLEN> text{};
    out += inet_ntop(type == kIpv4 ? AF_INET : AF_INET6, &bytes, text.data(), text.size());
  } else {
    out += type == kInt128 ? fmt::to_string(static_cast<Int128>(bits)) : fmt::to_string(bits);
  }
}

}  // namespace tallystick
