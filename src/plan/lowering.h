#pragma once

#include <vector>

#include "exec/pipeline.h"
#include "formats/format.h"
#include "plan/plan.h"

namespace tallystick {

/// The pipelines that compute a query, in the order in which they run. The last gives the query's
/// columns to `writer`. The query must outlive them.
[[nodiscard]] std::vector<Pipeline> lower(const Query& query, Writer& writer,
                                          QueryContext& context);
/// The same with `end` as the last stage, for a query without totals.
[[nodiscard]] std::vector<Pipeline> lower(const Query& query, std::shared_ptr<Stage> end,
                                          QueryContext& context);
/// What a scan asks for, once the right sides of its joins have been read.
[[nodiscard]] ScanRequest with_joined_keys(const ScanStep& scan, const Settings& settings);
/// The columns that a plan gives, with their types.
[[nodiscard]] std::vector<ExpressionPtr> layout_of(const Plan& plan, QueryContext& context);

}  // namespace tallystick
