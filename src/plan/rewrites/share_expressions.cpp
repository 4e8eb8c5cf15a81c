// Computes a costly value once that both a filter and the step after it need. Within one step, the
// Evaluator sees to that.

#include "plan/conditions.h"
#include "plan/optimiser.h"

namespace tallystick {
namespace {

void add_costly_parts(const ExpressionPtr& value, ExpressionMap<ExpressionPtr>& parts) {
  if (!is_costly(*value)) return;
  if (!value->may_fail && !value->is_random) parts.emplace(value, nullptr);
  for (const ExpressionPtr& argument : value->arguments) add_costly_parts(argument, parts);
}

void visit(Plan& plan, BindContext& context) {
  for (Plan& input : plan.inputs) visit(input, context);
  if (!std::holds_alternative<ProjectStep>(plan.step) &&
      !std::holds_alternative<AggregateStep>(plan.step))
    return;
  auto* filter = std::get_if<FilterStep>(&plan.inputs[0].step);
  if (filter == nullptr) return;
  ExpressionMap<ExpressionPtr> columns;  // Null until a part is found to be shared.
  add_costly_parts(filter->condition, columns);
  ProjectStep before;
  plan.for_each_value([&](ExpressionPtr& value) {
    value = substitute(value, [&](const ExpressionPtr& part) -> ExpressionPtr {
      const auto found = columns.find(part);
      if (found == columns.end()) return nullptr;
      if (!found->second)
        found->second =
            before.columns
                .emplace_back(context.new_column(part->type, to_text(*part, context.settings())),
                              part)
                .column;
      return found->second;
    });
  });
  if (before.columns.empty()) return;
  filter->condition = substitute(filter->condition, [&](const ExpressionPtr& part) {
    const auto found = columns.find(part);
    return found != columns.end() ? found->second : nullptr;
  });

  std::set<ColumnId> unlisted = plan.inputs[0].columns();
  plan.for_each_value(
      [&](const ExpressionPtr& value) { pass_on_columns(*value, unlisted, before); });
  pass_on_columns(*filter->condition, unlisted, before);
  plan.inputs[0].inputs[0].add(std::move(before));
}

}  // namespace

void share_expressions(Query& query, BindContext& context) { visit(query.plan, context); }

}  // namespace tallystick
