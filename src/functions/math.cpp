#include <algorithm>
#include <array>
#include <cmath>

#include <numbers>
#include "base/numbers.h"
#include "column/decimal.h"
#include "functions/decimals.h"
#include "functions/library.h"
#include "functions/row_function.h"

namespace tallystick {
namespace {

enum class Rounding : std::uint8_t { kNearest, kHalfToEven, kDown, kUp, kTowardZero };

/// Halves go to the even neighbour.
template <Rounding kRounding, typename T>
T round_whole(T value) {
  if constexpr (kRounding <= Rounding::kHalfToEven) return std::rint(value);
  if constexpr (kRounding == Rounding::kDown) return std::floor(value);
  return kRounding == Rounding::kUp ? std::ceil(value) : std::trunc(value);
}

template <Rounding kRounding, typename T>
Kernel float_rounding(int digits) {
  const auto scale =
      static_cast<T>(std::pow(10.0, std::min(std::abs(digits), sizeof(T) == 4 ? 38 : 308)));
  return unary_kernel<T, T>([=](T value) {
    if (digits < 0) return round_whole<kRounding>(value / scale) * scale;
    const T scaled = value * scale;
    return std::isfinite(scaled) ? round_whole<kRounding>(scaled) / scale : value;
  });
}

/// Halves go away from zero.
Int128 round_to_multiple(Int128 value, Int128 step, Rounding rounding) {
  switch (rounding) {
    case Rounding::kNearest:
      return (value + (value < 0 ? -step : step) / 2) / step * step;
    case Rounding::kHalfToEven: {
      const Int128 away = round_to_multiple(value, step, Rounding::kNearest);
      const bool is_half = value % step == step / 2 || value % step == -step / 2;
      return is_half && away / step % 2 != 0 ? value / step * step : away;
    }
    case Rounding::kDown:
      return floor_divide(value, step) * step;
    case Rounding::kUp:
      return -floor_divide(-value, step) * step;
    default:
      return value / step * step;
  }
}

template <Rounding kRounding>
ExpressionPtr round(Call& call) {
  if (call.type(0).is_wide_integer() && call.size() == 1) return call.arguments[0];
  if (!call.type(0).is_decimal()) call.require_numbers();
  const auto digits = static_cast<int>(
      call.size() > 1 ? std::clamp<std::int64_t>(call.constant_integer(1), -400, 400) : 0);
  if (!call.type(0).is_float() && digits >= call.type(0).scale) return call.arguments[0];
  if (call.type(0).is_decimal()) {
    const Int128 step = kWidePowersOfTen[std::min(call.type(0).scale - digits, kMostDecimalDigits)];
    return change_units(call,
                        [=](Int128 units) { return round_to_multiple(units, step, kRounding); });
  }
  Int128 step = 1;
  for (int i = 0; i < std::min(-digits, 21); ++i) step *= 10;
  Kernel kernel = dispatch_number(call.type(0).physical(), [&]<typename T>() {
    if constexpr (std::is_floating_point_v<T>) {
      return float_rounding<kRounding, T>(digits);
    } else {
      return unary_kernel<T, T>([=](T value) { return round_to_multiple(value, step, kRounding); });
    }
  });
  return call.computed_by(
      call.type(0),
      {.kernel = std::move(kernel), .argument_count = 1, .keeps_order = call.type(0).is_float()});
}

template <auto kOperation>
ExpressionPtr of_double(Call& call) {
  require_kinds(call, "f");
  if constexpr (std::is_same_v<decltype(kOperation(0.0)), bool>) {
    return call.computed_by(TypeId::kUInt8, {unary_kernel<std::uint8_t, double>(kOperation)});
  } else {
    return call.computed_by(TypeId::kFloat64, {unary_kernel<double, double>(kOperation)});
  }
}

template <auto kOperation>
ExpressionPtr of_two_doubles(Call& call) {
  require_kinds(call, "f");
  return call.computed_by(TypeId::kFloat64, {binary_kernel<double, double, double>(kOperation)});
}

ExpressionPtr sign(Call& call) {
  require_kinds(call, "f");
  return call.computed_by(
      TypeId::kInt8,
      {unary_kernel<std::int8_t, double>([](double x) { return x < 0 ? -1 : (x == 0 ? 0 : 1); })});
}

ExpressionPtr pi(Call&) { return make_literal(std::numbers::pi); }
ExpressionPtr euler(Call&) { return make_literal(std::numbers::e); }

constexpr auto kPower = [](double a, double b) { return std::pow(a, b); };
constexpr auto kAtan2 = [](double a, double b) { return std::atan2(a, b); };
constexpr auto kHypot = [](double a, double b) { return std::hypot(a, b); };
constexpr auto kExp10 = [](double x) { return std::pow(10.0, x); };
constexpr auto kDegrees = [](double x) { return x * (180 / std::numbers::pi); };
constexpr auto kRadians = [](double x) { return x * (std::numbers::pi / 180); };
constexpr auto kCbrt = [](double x) { return std::cbrt(x); };
constexpr auto kExp2 = [](double x) { return std::exp2(x); };
constexpr auto kLog1p = [](double x) { return std::log1p(x); };
constexpr auto kSin = [](double x) { return std::sin(x); };
constexpr auto kCos = [](double x) { return std::cos(x); };
constexpr auto kTan = [](double x) { return std::tan(x); };
constexpr auto kAsin = [](double x) { return std::asin(x); };
constexpr auto kAcos = [](double x) { return std::acos(x); };
constexpr auto kAtan = [](double x) { return std::atan(x); };
constexpr auto kErf = [](double x) { return std::erf(x); };

constexpr auto kSqrt = [](double x) { return std::sqrt(x); };
constexpr auto kExp = [](double x) { return std::exp(x); };
constexpr auto kLog = [](double x) { return std::log(x); };
constexpr auto kLog2 = [](double x) { return std::log2(x); };
constexpr auto kLog10 = [](double x) { return std::log10(x); };
constexpr auto kIsNan = [](double x) { return std::isnan(x); };
constexpr auto kIsFinite = [](double x) { return std::isfinite(x); };
constexpr auto kIsInfinite = [](double x) { return std::isinf(x); };

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"round", 1, 2, round<Rounding::kNearest>,
     "round(x[, digits]). Halves of floats go to even, and of integers away from zero."},
    {"roundBankers", 1, 2, round<Rounding::kHalfToEven>, "All halves go to even."},
    {"floor", 1, 2, round<Rounding::kDown>, "Rounds down, to some digits."},
    {"ceil ceiling", 1, 2, round<Rounding::kUp>, "Rounds up, to some digits."},
    {"trunc truncate", 1, 2, round<Rounding::kTowardZero>, "Rounds toward zero, to some digits."},
    {"sqrt", 1, 1, of_double<kSqrt>, "The square root."},
    {"pow power", 2, 2, of_two_doubles<kPower>, "a to the power of b."},
    {"exp", 1, 1, of_double<kExp>, "e to the power of x."},
    {"log ln", 1, 1, of_double<kLog>, "The natural logarithm."},
    {"log2", 1, 1, of_double<kLog2>, "The logarithm to base 2."},
    {"log10", 1, 1, of_double<kLog10>, "The logarithm to base 10."},
    {"log1p", 1, 1, of_double<kLog1p>, "log(1 + x), also for a small x."},
    {"exp2", 1, 1, of_double<kExp2>, "2 to the power of x."},
    {"exp10", 1, 1, of_double<kExp10>, "10 to the power of x."},
    {"cbrt", 1, 1, of_double<kCbrt>, "The cube root."},
    {"sin", 1, 1, of_double<kSin>, "The sine of radians."},
    {"cos", 1, 1, of_double<kCos>, "The cosine."},
    {"tan", 1, 1, of_double<kTan>, "The tangent."},
    {"asin", 1, 1, of_double<kAsin>, "The angle of a sine."},
    {"acos", 1, 1, of_double<kAcos>, "The angle of a cosine."},
    {"atan", 1, 1, of_double<kAtan>, "The angle of a tangent."},
    {"degrees", 1, 1, of_double<kDegrees>, "Of radians."},
    {"radians", 1, 1, of_double<kRadians>, "Of degrees."},
    {"erf", 1, 1, of_double<kErf>, "The error function."},
    {"atan2", 2, 2, of_two_doubles<kAtan2>, "atan2(y, x): the angle of a point."},
    {"hypot", 2, 2, of_two_doubles<kHypot>, "Its distance from the origin."},
    {"pi", 0, 0, pi, "3.14159..."},
    {"e", 0, 0, euler, "2.71828..."},
    {"sign", 1, 1, sign, "-1, 0 or 1."},
    {"isNaN", 1, 1, of_double<kIsNan>, "Whether x is NaN."},
    {"isFinite", 1, 1, of_double<kIsFinite>, "Whether x is neither infinite nor NaN."},
    {"isInfinite", 1, 1, of_double<kIsInfinite>, "Whether x is infinite."},
});

}  // namespace

FunctionFamily math_functions() { return {"Rounding and mathematics", kDefinitions}; }

}  // namespace tallystick
