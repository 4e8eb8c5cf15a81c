#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "column/calendar.h"
#include "column/encoding.h"
#include "functions/cast.h"
#include "functions/clock.h"
#include "functions/decimals.h"
#include "functions/library.h"
#include "functions/wide_integers.h"

namespace tallystick {
namespace {

using enum TypeId;

/// Integers wrap around at 64 bits, as in ClickHouse. Narrower ones get a type that holds the
/// result.
template <typename Operation>
ExpressionPtr widening(Call& call, bool always_signed) {
  call.require_numbers();
  const DataType& left = call.type(0);
  const DataType& right = call.type(1);
  const DataType type =
      left.is_float() || right.is_float()
          ? kFloat64
          : DataType::integer(always_signed || left.is_signed() || right.is_signed(),
                              2 * std::max(left.width(), right.width()));
  const bool keeps_order =
      call.name != "multiply" ||
      (call.is_positive(1) &&
       (type.is_float() || std::max(left.width(), right.width()) < type.width()));
  call.convert_all(type);
  if (type.is_float()) {
    return call.computed_by(type, {.kernel = binary_kernel<double, double, double>(Operation()),
                                   .keeps_order = keeps_order});
  }
  // The bits are the same with a sign and without.
  const auto wrapping = []<typename T>(T) {
    return binary_kernel<T, T, T>(
        [](std::uint64_t a, std::uint64_t b) { return Operation()(a, b); });
  };
  return call.computed_by(type, {.kernel = type.width() == 2   ? wrapping(std::uint16_t{})
                                           : type.width() == 4 ? wrapping(std::uint32_t{})
                                                               : wrapping(std::uint64_t{}),
                                 .keeps_order = keeps_order});
}

/// Moves a date by days, or a time by seconds, up to the ends of its type.
ExpressionPtr shift_temporal(Call& call, int sign) {
  if (call.type(1).is_interval()) return add_interval(call, sign);
  call.require(1, call.type(1).is_integer(), "a whole number of days or seconds");
  const DataType type = call.type(0).plain();
  const std::int64_t step = sign * kPowersOfTen[type.scale];
  const auto range = temporal_range(type);
  call.convert(1, kInt64);
  return call.computed_by(
      type, {dispatch_integer(type.physical(), [&]<typename T>() {
        return binary_kernel<T, T, std::int64_t>([=](T value, std::int64_t count) {
          return std::clamp<Int128>(value + Int128{count} * step, range.first, range.second);
        });
      })});
}

ExpressionPtr plus(Call& call) {
  if (ExpressionPtr wide = wide_arithmetic(call)) return wide;

  if (ExpressionPtr decimal = decimal_arithmetic(call, DecimalOperation::kPlus)) return decimal;

  if (call.type(1).is_temporal()) std::swap(call.arguments[0], call.arguments[1]);
  return call.type(0).is_temporal() ? shift_temporal(call, 1) : widening<std::plus<>>(call, false);
}

ExpressionPtr minus(Call& call) {
  if (ExpressionPtr wide = wide_arithmetic(call)) return wide;

  if (ExpressionPtr decimal = decimal_arithmetic(call, DecimalOperation::kMinus)) return decimal;

  if (!call.type(0).is_temporal()) return widening<std::minus<>>(call, true);
  if (!call.type(1).is_temporal()) return shift_temporal(call, -1);
  if (call.type(0).id == kDateTime64 || call.type(1).id == kDateTime64) {
    call.require(1, call.type(0).is_time() && call.type(1).is_time(), "of the first one's type");
    for (std::size_t i = 0; i < 2; ++i)
      call.convert(i, DataType::decimal(kMostDecimalDigits, call.type(i).scale));
    const ExpressionPtr seconds = call.other("minus", call.arguments);
    return make_cast(seconds,
                     DataType::decimal(18, seconds->type.scale).or_null(seconds->type.nullable),
                     CastMode::kImplicit, call.settings);
  }
  call.require(1, call.type(0).is_date() == call.type(1).is_date(), "of the first one's type");
  call.convert_all(kInt64);
  return call.computed_by(kInt32,
                          {binary_kernel<std::int32_t, std::int64_t, std::int64_t>(std::minus())});
}

ExpressionPtr multiply(Call& call) {
  if (ExpressionPtr wide = wide_arithmetic(call)) return wide;

  if (ExpressionPtr decimal = decimal_arithmetic(call, DecimalOperation::kMultiply)) return decimal;
  return widening<std::multiplies<>>(call, false);
}

ExpressionPtr divide(Call& call) {
  if (ExpressionPtr wide = wide_arithmetic(call)) return wide;

  if (ExpressionPtr decimal = decimal_arithmetic(call, DecimalOperation::kDivide)) return decimal;

  call.require_numbers();
  call.convert_all(kFloat64);
  return call.computed_by(kFloat64,
                          {.kernel = binary_kernel<double, double, double>(std::divides()),
                           .keeps_order = call.is_positive(1)});
}

[[noreturn]] void refuse_division(std::string_view why, std::size_t row) {
  throw RowError({ErrorCode::kDivisionByZero, std::string(why)}, row);
}

/// Divides in `Wide`, which holds both arguments, and gives the bits of an Int64.
template <typename Wide, typename A, typename B>
Kernel division_kernel(bool remainder) {
  return [=](const KernelInput& input, Column& out) {
    auto* results = out.overwrite<std::int64_t>(input.rows);
    const A* dividends = input.arguments[0].as<A>();
    const B* divisors = input.arguments[1].as<B>();
    for (std::size_t row = 0; row < input.rows; ++row) {
      const Wide a = dividends[row];
      const Wide b = divisors[row];
      results[row] = 0;
      if (b == 0) [[unlikely]] {
        if (!input.is_unwanted(row)) refuse_division("Division by zero.", row);
      } else if constexpr (std::is_floating_point_v<Wide>) {
        if (std::abs(a / b) < 0x1p63) {
          results[row] = static_cast<std::int64_t>(a / b);
        } else if (!input.is_unwanted(row)) {
          refuse_division("The quotient does not fit an integer.", row);
        }
      } else if (std::is_same_v<Wide, std::int64_t> && b == Wide(-1) && a == Wide(INT64_MIN)) {
        if (!remainder && !input.is_unwanted(row))
          refuse_division("The quotient does not fit Int64.", row);
      } else {
        results[row] = static_cast<std::int64_t>(remainder ? a % b : a / b);
      }
    }
  };
}

/// By a positive constant. The processor's own division takes several times as long as this product
/// (Granlund and Montgomery, 1994).
template <typename T>
Kernel constant_division_kernel(std::uint64_t divisor, bool remainder) {
  const int bits = std::bit_width(divisor - 1);
  const auto factor =
      static_cast<std::uint64_t>((((UInt128{1} << bits) - divisor) << 64) / divisor + 1);
  return unary_kernel<std::uint64_t, T>([=](T value) {
    const std::uint64_t sign = std::cmp_less(value, 0) ? UINT64_MAX : 0;
    const std::uint64_t size = (value ^ sign) - sign;
    const auto high = static_cast<std::uint64_t>(UInt128{size} * factor >> 64);
    const std::uint64_t quotient = (((size - high) >> 1) + high) >> (bits - 1);
    return ((remainder ? size - quotient * divisor : quotient) ^ sign) - sign;
  });
}

ExpressionPtr integer_division(Call& call, const DataType& type, bool remainder) {
  using std::int64_t;
  using std::uint64_t;
  const bool has_sign = call.type(0).is_signed() || call.type(1).is_signed();
  const Value& divisor = call.arguments[1]->value;
  const bool is_safe = call.type(0).is_integer() && call.type(1).is_integer() &&
                       !is_null(divisor) && divisor != Value(uint64_t{0}) &&
                       divisor != Value(int64_t{0}) && divisor != Value(int64_t{-1});
  Kernel kernel;
  if (call.type(0).is_float() || call.type(1).is_float()) {
    call.convert_all(kFloat64);
    kernel = division_kernel<double, double, double>(remainder);
  } else if (const auto* natural = std::get_if<uint64_t>(&divisor);
             natural != nullptr && *natural > 1 && call.settings.use_simplification) {
    call.convert(0, DataType::integer(has_sign, 8));
    kernel = has_sign ? constant_division_kernel<int64_t>(*natural, remainder)
                      : constant_division_kernel<uint64_t>(*natural, remainder);
  } else {
    for (std::size_t i = 0; i < 2; ++i) {
      call.convert(i, has_sign && call.type(i).id != kUInt64 ? kInt64 : kUInt64);
    }
    kernel = !has_sign                    ? division_kernel<uint64_t, uint64_t, uint64_t>(remainder)
             : call.type(0).id == kUInt64 ? division_kernel<Int128, uint64_t, int64_t>(remainder)
             : call.type(1).id == kUInt64 ? division_kernel<Int128, int64_t, uint64_t>(remainder)
                                          : division_kernel<int64_t, int64_t, int64_t>(remainder);
  }
  const bool keeps_order = is_safe && !remainder && call.is_positive(1);
  // The kernel's bits serve either sign.
  const DataType wide = DataType::integer(type.is_signed(), 8);
  call.arguments = {call.computed_by(
      wide, {.kernel = std::move(kernel), .may_fail = !is_safe, .keeps_order = keeps_order})};
  DataType narrow = type.or_null(call.type(0).nullable);
  narrow.low_cardinality = call.type(0).low_cardinality;
  return make_cast(call.arguments[0], narrow, CastMode::kImplicit, call.settings);
}

ExpressionPtr int_div(Call& call) {
  if (ExpressionPtr wide = wide_arithmetic(call)) return wide;

  call.require_numbers();
  const bool is_signed = call.type(0).is_signed() || call.type(1).is_signed();
  return integer_division(call, DataType::integer(is_signed, call.type(0).width()), false);
}

/// intDivOrZero or moduloOrZero.
ExpressionPtr or_zero(Call& call) {
  const ExpressionPtr divisor = call.arguments[1];
  const ExpressionPtr is_zero = call.other("equals", {divisor, make_literal(std::uint64_t{0})});
  const ExpressionPtr safe = call.other(
      "if",
      {is_zero,
       make_cast(make_literal(std::uint64_t{1}), divisor->type, CastMode::kExplicit, call.settings),
       divisor});
  const ExpressionPtr result =
      call.other(call.name.substr(0, call.name.find("OrZero")), {call.arguments[0], safe});
  const ExpressionPtr gives_zero =
      call.other("and", {is_zero, call.other("isNotNull", {call.arguments[0]})});
  return call.other(
      "if", {gives_zero, make_literal(default_value(result->type.plain()), result->type.plain()),
             result});
}

ExpressionPtr modulo(Call& call) {
  if (ExpressionPtr wide = wide_arithmetic(call)) return wide;

  if (ExpressionPtr decimal = decimal_arithmetic(call, DecimalOperation::kModulo)) return decimal;

  call.require_numbers();
  if (call.type(0).is_float() || call.type(1).is_float()) {
    call.convert_all(kFloat64);
    return call.computed_by(kFloat64,
                            {binary_kernel<double, double, double>(
                                [](double a, double b) { return a - std::trunc(a / b) * b; })});
  }
  const bool is_signed = call.type(0).is_signed();
  return integer_division(
      call, DataType::integer(is_signed, call.type(1).width() * (is_signed ? 2 : 1)), true);
}

template <typename T>
T negated(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return -value;
  } else {
    return static_cast<T>(0 - static_cast<std::uint64_t>(value));
  }
}

Int128 negated_units(Int128 units) { return static_cast<Int128>(0 - static_cast<UInt128>(units)); }

ExpressionPtr negate(Call& call) {
  if (ExpressionPtr wide = wide_arithmetic(call)) return wide;

  if (call.type(0).is_decimal()) return change_units(call, negated_units);
  call.require_numbers();
  if (!call.type(0).is_signed()) call.convert(0, DataType::integer(true, 2 * call.type(0).width()));
  return call.computed_by(call.type(0), {dispatch_number(call.type(0).physical(), []<typename T>() {
                            return unary_kernel<T, T>([](T value) { return negated(value); });
                          })});
}

ExpressionPtr absolute(Call& call) {
  if (ExpressionPtr wide = wide_arithmetic(call)) return wide;

  if (call.type(0).is_decimal())
    return change_units(call, [](Int128 units) { return std::max(units, negated_units(units)); });
  call.require_numbers();
  const DataType type = call.type(0).plain();
  return call.computed_by(type.is_float() ? type : DataType::integer(false, type.width()),
                          {dispatch_number(type.physical(), []<typename T>() {
                            return unary_kernel<T, T>([](T value) {
                              return std::signbit(value) ? negated(value) : value;
                            });
                          })});
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"plus", 2, 2, plus, "a + b. Adds days to a date, and seconds to a time."},
    {"minus", 2, 2, minus, "a - b. Between dates it gives days, and between times seconds."},
    {"multiply", 2, 2, multiply, "a * b."},
    {"divide", 2, 2, divide, "a / b, as a Float64."},
    {"intDiv", 2, 2, int_div, "a DIV b: the quotient without its fraction."},
    {"modulo mod", 2, 2, modulo, "a % b, with the sign of a."},
    {"intDivOrZero", 2, 2, or_zero, "As intDiv, but 0 where b is 0."},
    {"moduloOrZero", 2, 2, or_zero, "The same for modulo."},
    {"negate", 1, 1, negate, "-a."},
    {"abs", 1, 1, absolute, "The value without its sign."},
});

}  // namespace

FunctionFamily arithmetic_functions() { return {"Arithmetic", kDefinitions}; }

}  // namespace tallystick
