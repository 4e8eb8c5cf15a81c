#pragma once

#include <span>
#include <string>
#include <vector>

#include "exec/pipeline.h"
#include "plan/plan.h"

namespace tallystick {

/// A line for each step, with its input indented below it.
[[nodiscard]] std::vector<std::string> explain_plan(const Plan& plan, const Settings& settings);

/// The query as SQL. Implicit conversions are left out.
[[nodiscard]] std::vector<std::string> explain_syntax(const Query& query, const Settings& settings);

/// A line for each pipeline, and one for each of its steps with the threads that may run it.
[[nodiscard]] std::vector<std::string> explain_pipelines(std::span<const Pipeline> pipelines,
                                                         std::size_t threads);

/// The same lines for pipelines that have run with their measures: the rows that each source gave
/// and each step took, and its own time over all threads.
[[nodiscard]] std::vector<std::string> explain_measures(std::span<const Pipeline> pipelines);

}  // namespace tallystick
