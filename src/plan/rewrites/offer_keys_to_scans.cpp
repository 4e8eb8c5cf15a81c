// Lets the scan of a join's left side skip what has none of the keys that the right side holds.
// That side has been read by then, so long as only steps that stream stand between the scan and the
// join.

#include "plan/conditions.h"
#include "plan/optimiser.h"

namespace tallystick {
namespace {

/// Returns whether a scan has taken it.
bool offer(Plan& plan, const ExpressionPtr& value, const std::shared_ptr<HeldKeys>& keys) {
  if (!value || value->is_literal() || !uses_only(*value, plan.columns())) return false;
  if (auto* scan = std::get_if<ScanStep>(&plan.step)) {
    scan->joined.emplace_back(value, keys);
    return true;
  }
  if (const auto* projection = std::get_if<ProjectStep>(&plan.step))
    return offer(plan.inputs[0], written_out(value, values_of(projection->columns)), keys);
  if (const auto* all = std::get_if<UnionStep>(&plan.step)) {
    bool is_taken = false;
    for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
      ColumnValues values;
      for (const UnionStep::Output& output : all->outputs)
        values[output.column->column] = output.values[i];
      is_taken = offer(plan.inputs[i], written_out(value, values), keys) || is_taken;
    }
    return is_taken;
  }
  const auto* join = std::get_if<JoinStep>(&plan.step);
  const bool passes = join != nullptr
                          ? !join->keeps_right && join->matches != JoinMatches::kFirstOnce
                          : std::holds_alternative<FilterStep>(plan.step);
  return passes && offer(plan.inputs[0], value, keys);
}

void visit(Plan& plan) {
  for (Plan& input : plan.inputs) visit(input);
  auto* join = std::get_if<JoinStep>(&plan.step);
  if (join == nullptr || join->keeps_left) return;
  for (JoinStep::Key& key : join->keys) {
    const DataType& type = key.left->type;
    if (type.is_float() || !type.can_be_null() || type.is_nothing() || type.is_fixed_string())
      continue;
    const auto keys = std::make_shared<HeldKeys>();
    if (offer(plan.inputs[0], key.left, keys)) key.held = keys;
  }
}

}  // namespace

void offer_keys_to_scans(Query& query, BindContext&) { visit(query.plan); }

}  // namespace tallystick
