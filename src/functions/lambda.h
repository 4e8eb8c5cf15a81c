#pragma once

#include <span>
#include <vector>

#include "functions/expression.h"

namespace tallystick {

/// The array of the values of `body` for each position of the `arrays`, which must be equally long.
/// The columns `parameters` stand for their elements: two for a map. Any other is the row's own.
[[nodiscard]] ExpressionPtr make_array_map(const ExpressionPtr& body,
                                           std::span<const ColumnId> parameters,
                                           std::vector<ExpressionPtr> arrays);

/// The last value of `body`, where the first parameter is its value before, or else `start`.
[[nodiscard]] ExpressionPtr make_array_fold(const ExpressionPtr& body,
                                            std::span<const ColumnId> parameters,
                                            std::vector<ExpressionPtr> arrays,
                                            const ExpressionPtr& start);

}  // namespace tallystick
