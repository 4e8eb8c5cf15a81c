#pragma once

#include <unordered_map>

#include "functions/expression.h"

namespace tallystick {

/// What is known of one column over some rows, without reading them.
struct ValueRange {
  /// Literals of the column's type, both or neither. They bound all values but NULL and NaN.
  ExpressionPtr least;
  ExpressionPtr greatest;
  bool may_have_nulls = true;
  bool has_only_nulls = false;
};

using ValueRanges = std::unordered_map<ColumnId, ValueRange>;

/// False only if no row within `ranges` can pass `filter`.
[[nodiscard]] bool may_pass(const ExpressionPtr& filter, const ValueRanges& ranges,
                            const Settings& settings);

}  // namespace tallystick
