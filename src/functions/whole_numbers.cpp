#include <bit>
#include <numeric>

#include "functions/cast.h"
#include "functions/library.h"
#include "functions/row_function.h"

namespace tallystick {
namespace {

using enum TypeId;
using Text = std::string_view;

using Word = std::uint64_t;

template <bool kGivesMultiple>
ExpressionPtr divisor(Call& call) {
  call.require_integers();
  const DataType type = DataType::integer(call.type(0).is_signed() || call.type(1).is_signed(),
                                          2 * std::max(call.type(0).width(), call.type(1).width()));
  for (ExpressionPtr& argument : call.arguments) argument = call.other("abs", {argument});
  call.convert_all(kUInt64);
  const ExpressionPtr result = by_rows(
      call, kUInt64,
      [](Row& row) {
        const Word a = row.at<Word>(0);
        const Word b = row.at<Word>(1);
        if (a == 0 || b == 0) fail(ErrorCode::kDivisionByZero, "Neither number may be 0.");
        Word found = std::gcd(a, b);
        if (kGivesMultiple && __builtin_mul_overflow(a / found, b, &found))
          fail(ErrorCode::kOutOfRange, "The least common multiple does not fit UInt64.");
        row.give(found);
      },
      kMayFail);
  return make_cast(result, type.or_null(result->type.nullable), CastMode::kExact, call.settings);
}

template <Word kBase>
ExpressionPtr power(Call& call) {
  require_kinds(call, "i");
  return call.computed_by(kUInt64, {unary_kernel<Word, std::int64_t>([](std::int64_t exponent) {
                            Word result = exponent < 0 ? 0 : 1;
                            for (; exponent > 0; --exponent) {
                              if (__builtin_mul_overflow(result, kBase, &result))
                                return Word{UINT64_MAX};
                            }
                            return result;
                          })});
}

ExpressionPtr round_to_power(Call& call) {
  call.require_integers();
  return call.computed_by(
      call.type(0), {dispatch_integer(call.type(0).physical(), []<typename T>() {
        return unary_kernel<T, T>(
            [](T value) { return value > 0 ? std::bit_floor<Word>(value) : 0; });
      })});
}

ExpressionPtr round_down(Call& call) {
  const ExpressionPtr steps = call.other("arraySort", {call.arguments[1]});
  const Value count = call.other("length", {steps})->value;
  call.require(1, !is_null(count) && count != Value(Word{0}), "a constant array with elements");
  const auto step = [&](Word position) {
    return call.other("arrayElement", {steps, make_literal(position)});
  };
  std::vector<ExpressionPtr> branches;
  for (Word i = std::get<Word>(count); i > 1; --i)
    branches.insert(branches.end(),
                    {call.other("greaterOrEquals", {call.arguments[0], step(i)}), step(i)});
  branches.insert(branches.end(),
                  {call.other("isNotNull", {call.arguments[0]}), step(1), call.arguments[0]});
  return call.other("multiIf", std::move(branches));
}

template <bool kNeedsAll>
ExpressionPtr test_bits(Call& call) {
  ExpressionPtr result = make_literal(Word{kNeedsAll});
  for (const ExpressionPtr& bit : std::span(call.arguments).subspan(1))
    result = call.other(kNeedsAll ? "bitAnd" : "bitOr",
                        {result, call.other("bitTest", {call.arguments[0], bit})});
  return result;
}

template <int kDirection>
ExpressionPtr rotate(Call& call) {
  call.require_integers();
  const DataType type = DataType::integer(call.type(0).is_signed() || call.type(1).is_signed(),
                                          std::max(call.type(0).width(), call.type(1).width()));
  call.convert_all(type);
  return call.computed_by(type, {dispatch_integer(type.physical(), []<typename T>() {
                            return binary_kernel<T, T, T>([](T value, T by) {
                              return std::rotl<std::make_unsigned_t<T>>(
                                  value, kDirection * static_cast<int>(by & 63));
                            });
                          })});
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"gcd", 2, 2, divisor<false>, "The greatest common divisor."},
    {"lcm", 2, 2, divisor<true>, "The least common multiple."},
    {"intExp2", 1, 1, power<2>, "2 to the power of n, as a UInt64."},
    {"intExp10", 1, 1, power<10>, "10 to the power of n."},
    {"roundToExp2", 1, 1, round_to_power, "Rounds down to a power of two, or to 0."},
    {"roundDown", 2, 2, round_down,
     "roundDown(x, [0, 10, 100]): rounds down to one of these, or up to the least."},
    {"bitTestAll", 2, kAnyNumber, test_bits<true>, "Whether all these bits are set."},
    {"bitTestAny", 2, kAnyNumber, test_bits<false>, "Whether any is."},
    {"bitRotateLeft", 2, 2, rotate<1>, "Moved up by n bits, in a circle."},
    {"bitRotateRight", 2, 2, rotate<-1>, "The same downward."},
});

}  // namespace

FunctionFamily whole_number_functions() { return {"Whole numbers", kDefinitions}; }

}  // namespace tallystick
