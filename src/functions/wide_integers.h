#pragma once

#include "functions/cast.h"
#include "functions/function.h"

namespace tallystick {

/// Between a 128-bit integer and a number, a UUID or an IPv6 address, or between addresses.
[[nodiscard]] Computation wide_cast(const DataType& from, const DataType& to, CastMode mode);

/// For plus, minus, multiply, intDiv, modulo, negate and abs. Null unless one argument is a 128-bit
/// integer and any other an integer too. Beside a float, it becomes a Float64.
[[nodiscard]] ExpressionPtr wide_arithmetic(Call& call);

}  // namespace tallystick
