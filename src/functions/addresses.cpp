#include <charconv>

#include "base/text.h"
#include "column/wide_values.h"
#include "functions/cast.h"
#include "functions/library.h"
#include "functions/row_function.h"

namespace tallystick {
namespace {

using enum TypeId;
using Text = std::string_view;

ExpressionPtr number_to_text(Call& call) {
  call.require(0, call.type(0).is_integer() || call.type(0).id == kIpv4, "an integer");
  return call.other("toString", {call.other("toIPv4", call.arguments)});
}

ExpressionPtr text_to_number(Call& call) {
  require_kinds(call, "s");
  return call.other("toUInt32", {call.other("toIPv4", call.arguments)});
}

/// An IPv6 and a FixedString(16) have the same bytes.
ExpressionPtr bytes_to_text(Call& call) {
  call.require(0, call.type(0).id == kIpv6 || call.type(0).length == 16, "a FixedString(16)");
  return call.other("toString", {Call{.name = "toIPv6",
                                      .arguments = call.arguments,
                                      .settings = call.settings,
                                      .origin = call.origin}
                                     .computed_by(kIpv6, {copy_values})});
}

ExpressionPtr text_to_bytes(Call& call) {
  require_kinds(call, "s");
  call.convert(0, kIpv6);
  return call.computed_by(DataType::fixed_string(16), {copy_values});
}

/// Its bits from the top, and how many it has.
std::pair<UInt128, std::size_t> parse_address(Text text) {
  const bool is_short = text.find(':') == Text::npos;
  const std::optional<UInt128> bits = parse_bits(text, is_short ? kIpv4 : kIpv6);
  if (!bits)
    fail(ErrorCode::kCannotParseText, "{} is not an IPv{} address.", excerpt(text),
         is_short ? 4 : 6);
  return {*bits << (is_short ? 96 : 0), is_short ? 32 : 128};
}

ExpressionPtr is_in_range(Call& call) {
  if (call.type(0).is_address()) call.convert(0, kString);
  require_kinds(call, "s");
  const ExpressionPtr known = by_rows(
      call, kUInt8,
      [](Row& row) {
        const Text range = row.text(1);
        const std::size_t slash = std::min(range.find('/'), range.size());
        const auto [address, width] = parse_address(row.text(0));
        const auto [network, most] = parse_address(range.substr(0, slash));
        std::size_t bits = SIZE_MAX;
        if (slash == range.size() ||
            std::from_chars(range.begin() + slash + 1, range.end(), bits).ptr != range.end() ||
            bits > most)
          fail(ErrorCode::kCannotParseText, "{} is not a range such as 10.0.0.0/8.",
               excerpt(range));
        row.give<std::uint8_t>(width == most &&
                               (bits == 0 || (address ^ network) >> (128 - bits) == 0));
      },
      kMayFail);
  return call.other("ifNull", {known, make_literal(std::uint64_t{0})});
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"IPv4NumToString inet_ntoa", 1, 1, number_to_text, "An address such as 10.0.0.1."},
    {"IPv4StringToNum inet_aton", 1, 1, text_to_number, "Its number."},
    {"IPv6NumToString inet6_ntoa", 1, 1, bytes_to_text,
     "The address that a FixedString(16) holds."},
    {"IPv6StringToNum inet6_aton", 1, 1, text_to_bytes, "Those bytes."},
    {"isIPAddressInRange", 2, 2, is_in_range,
     "isIPAddressInRange(address, '10.0.0.0/8'), for IPv4 and IPv6."},
});

}  // namespace

FunctionFamily address_functions() { return {"Addresses", kDefinitions}; }

}  // namespace tallystick
