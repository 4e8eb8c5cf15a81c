// Merges nested subqueries: a step computes its values from what the projection below it has read.

#include "plan/conditions.h"
#include "plan/optimiser.h"

namespace tallystick {
namespace {

void visit(Plan& plan) {
  for (Plan& input : plan.inputs) visit(input);
  if (!std::holds_alternative<ProjectStep>(plan.step) &&
      !std::holds_alternative<AggregateStep>(plan.step))
    return;
  const auto* below = std::get_if<ProjectStep>(&plan.inputs[0].step);
  if (below == nullptr) return;
  const ColumnValues values = values_of(below->columns);
  std::vector<ExpressionPtr> merged;
  plan.for_each_value(
      [&](const ExpressionPtr& value) { merged.push_back(written_out(value, values)); });
  if (std::ranges::count(merged, nullptr) > 0) return;
  plan.for_each_value([next = merged.begin()](ExpressionPtr& value) mutable { value = *next++; });
  plan.inputs[0].drop_step();
}

}  // namespace

void merge_projections(Query& query, BindContext&) { visit(query.plan); }

}  // namespace tallystick
