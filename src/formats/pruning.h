#pragma once

#include <unordered_map>

#include <map>
#include <vector>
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

struct PageRange {
  std::size_t first_row;
  ValueRange values;
};
using PageRanges = std::map<ColumnId, std::vector<PageRange>>;

struct RowRange {
  std::size_t first;
  std::size_t end;
};

/// Of a row group, whose columns lie within `ranges`.
[[nodiscard]] std::vector<RowRange> rows_that_may_pass(const ExpressionPtr& filter,
                                                       ValueRanges ranges, const PageRanges& pages,
                                                       std::size_t rows, const Settings& settings);

}  // namespace tallystick
