// Tells a scan the conditions that its rows will meet next, so that it can skip files and row
// groups. The filters stay where they are.

#include <unordered_map>

#include "functions/function.h"
#include "plan/optimiser.h"

namespace tallystick {
namespace {

/// Written out through nested projections, a condition can double at each. It is only a hint.
constexpr std::size_t kLargestCondition = 10'000;
constexpr std::size_t kDeepestCondition = 1000;

ExpressionPtr below(const ProjectStep& projection, const ExpressionPtr& condition) {
  std::unordered_map<ColumnId, ExpressionPtr> values;
  for (const Computed& computed : projection.columns)
    values[computed.column->column] = computed.value;
  std::size_t size = condition->size;
  std::size_t depth = 0;
  for_each_column(*condition, [&](const Expression& column) {
    size += values.at(column.column)->size;
    depth = std::max(depth, values.at(column.column)->depth);
  });
  if (size > kLargestCondition || condition->depth + depth > kDeepestCondition) return nullptr;
  try {
    return substitute(condition, [&](const ExpressionPtr& part) {
      return part->is_column() ? values.at(part->column) : nullptr;
    });
  } catch (const RowError&) {
    return nullptr;  // A constant that fails, perhaps in a branch that no row takes.
  }
}

void offer(Plan& plan, ExpressionPtr condition, const Settings& settings) {
  if (auto* scan = std::get_if<ScanStep>(&plan.step)) {
    scan->request.filter = condition;
  } else if (const auto* filter = std::get_if<FilterStep>(&plan.step)) {
    const bool joins = condition && filter->condition->size <= kLargestCondition &&
                       filter->condition->depth <= kDeepestCondition;
    condition =
        joins ? make_call("and", {filter->condition, condition}, settings) : filter->condition;
  } else if (const auto* projection = std::get_if<ProjectStep>(&plan.step);
             projection != nullptr && condition) {
    condition = below(*projection, condition);
  } else {
    condition = nullptr;
  }
  for (Plan& input : plan.inputs) offer(input, condition, settings);
}

}  // namespace

void offer_filters_to_scans(Query& query, const Settings& settings) {
  if (settings.use_statistics_pruning) offer(query.plan, nullptr, settings);
}

}  // namespace tallystick
