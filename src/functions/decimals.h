#pragma once

#include "base/numbers.h"
#include "functions/cast.h"
#include "functions/function.h"

namespace tallystick {

/// Between a Decimal and another, a number or a DateTime64.
[[nodiscard]] Computation decimal_cast(const DataType& from, const DataType& to, CastMode mode);

enum class DecimalOperation : std::uint8_t { kPlus, kMinus, kMultiply, kDivide, kModulo };

/// Null unless one argument is a Decimal and the other that or an integer. Beside a float, a
/// Decimal becomes a Float64.
[[nodiscard]] ExpressionPtr decimal_arithmetic(Call& call, DecimalOperation operation);

/// Applies `operation` to the units of the first argument. It gives nothing for an overflow.
[[nodiscard]] ExpressionPtr change_units(Call& call,
                                         std::function<std::optional<Int128>(Int128)> operation);

}  // namespace tallystick
