#pragma once

#include "functions/expression.h"

namespace tallystick {

/// What to sort by in place of `value`, so that a NULL or NaN within an array, a tuple or a map
/// goes where it would by itself.
[[nodiscard]] ExpressionPtr make_sort_key(const ExpressionPtr& value, bool descending,
                                          bool nulls_first);

}  // namespace tallystick
