// Takes the keys that follow from the others, or that a filter has fixed, out of a grouping, and
// computes them once a group. A window loses its fixed keys too.

#include "plan/conditions.h"
#include "plan/optimiser.h"

namespace tallystick {
namespace {

/// The literal that `value` is in all rows of `plan`, if a filter says so.
ExpressionPtr fixed_value(const ExpressionPtr& value, const Plan& plan) {
  const auto* join = std::get_if<JoinStep>(&plan.step);
  if (join != nullptr && !join->keeps_right) return fixed_value(value, plan.inputs[0]);
  const auto* filter = std::get_if<FilterStep>(&plan.step);
  if (filter == nullptr || value->is_random || !is_same_when_equal(value->type)) return nullptr;
  std::vector<ExpressionPtr> conditions;
  add_conjuncts(filter->condition, conditions);
  for (const ExpressionPtr& condition : conditions) {
    const std::vector<ExpressionPtr>& sides = condition->arguments;
    if (condition->is_call_of("equals") && sides[1]->is_literal() && !is_null(sides[1]->value) &&
        sides[1]->type.plain() == value->type.plain() && !value->type.is_nested() &&
        same_expression(*sides[0], *value))
      return make_literal(sides[1]->value, value->type);
  }
  return fixed_value(value, plan.inputs[0]);
}

void visit(Plan& plan) {
  for (Plan& input : plan.inputs) visit(input);
  if (auto* window = std::get_if<WindowStep>(&plan.step);
      window != nullptr && !window->order.empty())
    std::erase_if(window->partition, [&](const ExpressionPtr& key) {
      return fixed_value(key, plan.inputs[0]) != nullptr;
    });
  auto* grouping = std::get_if<AggregateStep>(&plan.step);
  if (grouping == nullptr || !grouping->sets.empty()) return;
  ColumnValues plain_keys;
  for (const auto& [column, value] : grouping->keys) {
    if (value->is_column() && is_same_when_equal(value->type) &&
        !fixed_value(value, plan.inputs[0]))
      plain_keys.emplace(value->column, column);
  }
  std::vector<Computed> kept;
  ProjectStep after;
  for (const Computed& key : grouping->keys) {
    const bool may_follow = !key.value->is_random && is_same_when_equal(key.value->type);
    ExpressionPtr value = grouping->merges_table ? nullptr : fixed_value(key.value, plan.inputs[0]);
    if (!value && may_follow) value = written_out(key.value, plain_keys);
    if (!value || value == key.column) value = kept.emplace_back(key).column;
    after.columns.push_back({key.column, value});
  }
  // Without any key, no rows would still make a group.
  if (kept.empty() || kept.size() == grouping->keys.size()) return;
  for (const AggregateStep::Call& call : grouping->calls)
    after.columns.push_back({call.column, call.column});
  grouping->keys = std::move(kept);
  plan.add(std::move(after));
}

}  // namespace

void drop_keys(Query& query, BindContext&) { visit(query.plan); }

}  // namespace tallystick
