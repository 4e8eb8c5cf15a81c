#pragma once

#include <span>
#include <string>
#include <vector>

#include "exec/pipeline.h"
#include "plan/plan.h"

namespace tallystick {

/// A line for each step, with its input indented below it.
[[nodiscard]] std::vector<std::string> explain_plan(const Plan& plan, const Settings& settings);

/// A line for each pipeline, and one for each of its steps with the threads that may run it.
[[nodiscard]] std::vector<std::string> explain_pipelines(std::span<const Pipeline> pipelines,
                                                         std::size_t threads);

}  // namespace tallystick
