#pragma once

#include "plan/binder.h"
#include "plan/plan.h"

namespace tallystick {

/// Applies the rewrites in rewrites/. None changes a result.
void optimise(Query& query, BindContext& context);
// Its three parts. The first changes what is computed, and the second where. The last ties the plan
// to the process that runs it.
void rewrite(Query& query, BindContext& context);
void distribute(Query& query, BindContext& context);
void tune(Query& query, BindContext& context);

void simplify_algebra(Query& query, BindContext& context);
void drop_sorts(Query& query, BindContext& context);
void push_filters(Query& query, BindContext& context);
void carry_conditions(Query& query, BindContext& context);
void merge_projections(Query& query, BindContext& context);
void skip_merges(Query& query, BindContext& context);
void use_rollups(Query& query, BindContext& context);
void drop_keys(Query& query, BindContext& context);
void skip_groupings(Query& query, BindContext& context);
void hold_smaller_sides(Query& query, BindContext& context);
void offer_filters_to_scans(Query& query, BindContext& context);
void offer_keys_to_scans(Query& query, BindContext& context);
void sift_on_workers(Query& query, BindContext& context);
void limit_sorts(Query& query, BindContext& context);
void group_by_ranges(Query& query, BindContext& context);
void group_by_codes(Query& query, BindContext& context);
void share_expressions(Query& query, BindContext& context);
void prune_columns(Query& query, BindContext& context);

[[nodiscard]] double guess_rows(const Plan& plan);

/// The literal that `value` is in all rows of `plan`, if a filter says so.
[[nodiscard]] ExpressionPtr fixed_value(const ExpressionPtr& value, const Plan& plan);

/// The step below any filters at the top of `plan`, if it reads the stored rows of a table.
[[nodiscard]] ScanStep* scan_of_stored_rows(Plan& plan);

/// What push_filters does, for one more condition on a part of a plan.
void push_filter(const ExpressionPtr& condition, Plan& plan, const Settings& settings);

}  // namespace tallystick
