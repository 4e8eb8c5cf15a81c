#pragma once

#include "plan/expression_binder.h"

namespace tallystick {

inline constexpr std::size_t kMostGroupingSets = 256;

/// Gives `step` the sets of ROLLUP, CUBE or GROUPING SETS, and their labels for grouping().
/// `written_keys` has the position in `step.keys` of each key, in the order of the query.
void add_grouping_sets(const sql::Select& select, std::span<const std::size_t> written_keys,
                       std::span<const ExpressionBinder::GroupingCall> calls, BindContext& context,
                       AggregateStep& step);

/// Adds the grouping, its HAVING (which may be null) and a TotalsStep to `plan`, and returns the
/// `outputs` as they stand in the row of totals. As in ClickHouse, that covers only the groups
/// that pass HAVING.
[[nodiscard]] std::vector<ExpressionPtr> add_grouping_with_totals(
    AggregateStep step, const ExpressionPtr& having, std::span<const ExpressionPtr> outputs,
    BindContext& context, Plan& plan);

}  // namespace tallystick
