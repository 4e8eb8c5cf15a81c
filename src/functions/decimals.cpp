#include "functions/decimals.h"

#include <fmt/format.h>

#include <algorithm>

#include "column/decimal.h"
#include "column/number_text.h"

namespace tallystick {
namespace {

using Units = std::optional<Int128>;

/// A kernel that gives the decimal `units_of(input, row)`, or an error where that does not fit.
template <typename UnitsOf>
Computation decimal_computation(const DataType& type, const UnitsOf& units_of) {
  Kernel kernel = [=](const KernelInput& input, Column& out) {
    out.clear();
    for (std::size_t row = 0; row < input.rows; ++row) {
      const Units units = input.is_unwanted(row) ? 0 : units_of(input, row);
      if (!units || !fits_decimal(*units, type)) {
        throw RowError({ErrorCode::kDecimalOverflow,
                        fmt::format("A value does not fit {}.", type.plain().name())},
                       row);
      }
      push_units(*units, out);
    }
  };
  return {.kernel = std::move(kernel), .may_fail = true};
}

/// By its shortest text, so that 0.29 is not cut to 0.28.
Units float_to_units(const Vector& floats, std::size_t row, int scale, bool is_exact) {
  std::string text;
  floats.physical == Physical::kFloat32 ? append_float(floats.as<float>()[row], text)
                                        : append_float(floats.as<double>()[row], text);
  const std::optional<ParsedDecimal> parsed = parse_decimal(text, scale);
  return !parsed || (is_exact && parsed->is_cut) ? std::nullopt : parsed->units;
}

Computation decimal_to_number(const DataType& from, const DataType& to, bool is_exact) {
  Kernel kernel = [=](const KernelInput& input, Column& out) {
    dispatch_number(out.physical(), [&]<typename T>() {
      T* values = out.overwrite<T>(input.rows);
      for (std::size_t row = 0; row < input.rows; ++row) {
        const Int128 units = units_at(input.arguments[0], row);
        if constexpr (std::is_floating_point_v<T>) {
          values[row] = static_cast<T>(decimal_to_double(units, from.scale));
        } else {
          const Units whole =
              to.id == TypeId::kBool ? units != 0 : rescale(units, from.scale, to.scale);
          values[row] = static_cast<T>(whole.value_or(0));
          const bool is_kept = whole && fits<T>(*whole) &&
                               (!is_exact || rescale(*whole, to.scale, from.scale) == units);
          if (is_kept || input.is_unwanted(row)) continue;
          throw RowError(
              {ErrorCode::kDecimalOverflow,
               fmt::format("A {} does not fit {}.", from.plain().name(), to.plain().name())},
              row);
        }
      }
    });
  };
  return {.kernel = std::move(kernel), .may_fail = !to.is_float()};
}

Units apply(DecimalOperation operation, Units a, Units b, std::size_t row) {
  using enum DecimalOperation;
  if (!a || !b) return std::nullopt;
  if (operation >= kDivide && *b == 0)
    throw RowError({ErrorCode::kDivisionByZero, "Division by zero."}, row);
  if (operation >= kDivide && *b == -1) return operation == kModulo ? 0 : apply(kMinus, 0, a, row);
  if (operation >= kDivide) return operation == kDivide ? *a / *b : *a % *b;
  Int128 result = 0;
  const bool overflows = operation == kPlus    ? __builtin_add_overflow(*a, *b, &result)
                         : operation == kMinus ? __builtin_sub_overflow(*a, *b, &result)
                                               : __builtin_mul_overflow(*a, *b, &result);
  return overflows ? std::nullopt : Units(result);
}

/// a * 10^digits / b, where the product is past 128 bits.
Units long_division(Int128 a, Int128 b, int digits) {
  const auto divisor = static_cast<UInt128>(b < 0 ? -b : b);
  const auto dividend = static_cast<UInt128>(a < 0 ? -a : a);
  auto quotient = static_cast<Int128>(dividend / divisor);
  for (UInt128 rest = dividend % divisor; digits > 0; --digits) {
    if (quotient >= kWidePowersOfTen[kMostDecimalDigits - 1]) return std::nullopt;
    quotient *= 10;
    // Ten times the rest may not fit, but twice the divisor does.
    const UInt128 once = std::exchange(rest, 0);
    for (int i = 0; i < 10; ++i) {
      rest += once;
      if (rest < divisor) continue;
      rest -= divisor;
      ++quotient;
    }
  }
  return (a < 0) != (b < 0) ? -quotient : quotient;
}

}  // namespace

Computation decimal_cast(const DataType& from, const DataType& to, CastMode mode) {
  const bool is_exact = mode == CastMode::kExact;
  if (!to.is_decimal()) return decimal_to_number(from, to, is_exact);
  return decimal_computation(to, [=](const KernelInput& input, std::size_t row) -> Units {
    if (from.is_float()) return float_to_units(input.arguments[0], row, to.scale, is_exact);
    const Int128 given = units_at(input.arguments[0], row);
    const Units units = rescale(given, from.scale, to.scale);
    return units && is_exact && rescale(*units, to.scale, from.scale) != given ? std::nullopt
                                                                               : units;
  });
}

ExpressionPtr decimal_arithmetic(Call& call, DecimalOperation operation) {
  using enum DecimalOperation;
  const DataType left = call.type(0);
  const DataType right = call.type(1);
  if (!left.is_decimal() && !right.is_decimal()) return nullptr;
  for (std::size_t i = 0; i < 2; ++i)
    call.require(i, call.type(i).is_decimal() || call.type(i).is_number(), "a number");
  if (left.is_float() || right.is_float()) {
    call.convert_all(TypeId::kFloat64);
    return nullptr;
  }
  int scale = std::max(left.scale, right.scale);
  if (operation == kMultiply) scale = left.scale + right.scale;
  if (operation == kDivide && left.is_decimal()) scale = left.scale;
  const DataType type = DataType::decimal(
      stored_digits(std::max<int>({left.precision, right.precision, scale})), scale);
  const int left_scale =
      operation == kMultiply ? left.scale : (operation == kDivide ? scale + right.scale : scale);
  const int right_scale = operation == kMultiply || operation == kDivide ? right.scale : scale;
  return call.computed_by(
      type, decimal_computation(type, [=](const KernelInput& input, std::size_t row) {
        const Int128 a = units_at(input.arguments[0], row);
        const Int128 b = units_at(input.arguments[1], row);
        const Units scaled = rescale(a, left.scale, left_scale);
        if (operation == kDivide && !scaled && b != 0)
          return long_division(a, b, left_scale - left.scale);
        return apply(operation, scaled, rescale(b, right.scale, right_scale), row);
      }));
}

ExpressionPtr change_units(Call& call, std::function<Units(Int128)> operation) {
  Computation computation = decimal_computation(
      call.type(0), [operation = std::move(operation)](const KernelInput& input, std::size_t row) {
        return operation(units_at(input.arguments[0], row));
      });
  computation.argument_count = 1;
  return call.computed_by(call.type(0), std::move(computation));
}

}  // namespace tallystick
