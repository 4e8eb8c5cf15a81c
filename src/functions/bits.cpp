#include <algorithm>
#include <array>
#include <bit>
#include <functional>

#include "functions/library.h"

namespace tallystick {
namespace {

using enum TypeId;
using Word = std::uint64_t;

DataType wider_of_two(const Call& call) {
  call.require_integers();
  return DataType::integer(call.type(0).is_signed() || call.type(1).is_signed(),
                           std::max(call.type(0).width(), call.type(1).width()));
}

/// Computes on 64 bits, and cuts the result to `type`.
ExpressionPtr on_words(Call& call, const DataType& type, Kernel kernel) {
  call.convert_all(kUInt64);
  call.arguments = {call.computed_by(kUInt64, {std::move(kernel)})};
  return call.other("to" + type.name(), call.arguments);
}

template <typename Operation>
ExpressionPtr bitwise(Call& call) {
  return on_words(call, wider_of_two(call), binary_kernel<Word, Word, Word>(Operation()));
}

ExpressionPtr invert(Call& call) {
  call.require_integers();
  return on_words(call, DataType::integer(call.type(0).is_signed(), call.type(0).width()),
                  unary_kernel<Word, Word>(std::bit_not()));
}

template <bool kToLeft>
ExpressionPtr shift(Call& call) {
  const DataType type = wider_of_two(call);
  return on_words(
      call, type,
      binary_kernel<Word, Word, Word>(
          [has_sign = call.type(0).is_signed(), bits = 8 * call.type(0).width()](Word value,
                                                                                 Word by) -> Word {
            if (by >= bits) return 0;
            return kToLeft ? value << by
                           : (has_sign ? static_cast<Word>(static_cast<std::int64_t>(value) >> by)
                                       : value >> by);
          }));
}

ExpressionPtr test(Call& call) {
  call.require_integers();
  return on_words(call, kUInt8, binary_kernel<Word, Word, Word>([](Word value, Word bit) {
                    return bit < 64 ? value >> bit & 1 : 0;
                  }));
}

ExpressionPtr count(Call& call) {
  call.require_integers();
  call.convert(0, DataType::integer(false, call.type(0).width()));
  return on_words(call, kUInt8,
                  unary_kernel<Word, Word>([](Word value) { return std::popcount(value); }));
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"bitAnd", 2, 2, bitwise<std::bit_and<>>, "The bits that both have."},
    {"bitOr", 2, 2, bitwise<std::bit_or<>>, "Those that either has."},
    {"bitXor", 2, 2, bitwise<std::bit_xor<>>, "Those that just one has."},
    {"bitNot", 1, 1, invert, "Those that it does not have."},
    {"bitShiftLeft", 2, 2, shift<true>, "Moved up by n bits."},
    {"bitShiftRight", 2, 2, shift<false>, "Moved down by n bits."},
    {"bitTest", 2, 2, test, "Bit n, counted from 0."},
    {"bitCount", 1, 1, count, "The number of bits that are set."},
});

}  // namespace

FunctionFamily bit_functions() { return {"Bits", kDefinitions}; }

}  // namespace tallystick
