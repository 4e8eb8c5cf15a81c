#include "plan/conditions.h"

#include <algorithm>

#include "functions/function.h"

namespace tallystick {
namespace {

/// Written out through nested projections, a condition can double at each.
constexpr std::size_t kLargestCondition = 10'000;
constexpr std::size_t kDeepestCondition = 1000;

}  // namespace

void add_conjuncts(const ExpressionPtr& condition, std::vector<ExpressionPtr>& conjuncts) {
  if (!condition->is_call_of("and")) {
    conjuncts.push_back(condition);
    return;
  }
  for (const ExpressionPtr& operand : condition->arguments) add_conjuncts(operand, conjuncts);
}

ExpressionPtr conjunction(std::vector<ExpressionPtr> conjuncts, const Settings& settings) {
  if (conjuncts.size() > 1) return make_call("and", std::move(conjuncts), settings);
  return conjuncts.empty() ? nullptr : conjuncts[0];
}

bool uses_only(const Expression& value, const std::set<ColumnId>& columns) {
  bool holds = true;
  for_each_column(
      value, [&](const Expression& column) { holds = holds && columns.contains(column.column); });
  return holds;
}

ExpressionPtr written_out(const ExpressionPtr& condition, const ColumnValues& values) {
  std::size_t size = condition->size;
  std::size_t depth = 0;
  bool has_all = true;
  for_each_column(*condition, [&](const Expression& column) {
    const auto value = values.find(column.column);
    has_all = has_all && value != values.end() && !value->second->is_random;
    if (!has_all) return;
    size += value->second->size - 1;
    depth = std::max(depth, value->second->depth);
  });
  if (!has_all || size > std::max(kLargestCondition, condition->size) ||
      condition->depth + depth > kDeepestCondition)
    return nullptr;
  try {
    return substitute(condition, [&](const ExpressionPtr& part) {
      return part->is_column() ? values.at(part->column) : nullptr;
    });
  } catch (const Error&) {
    return nullptr;  // A constant that fails, perhaps in a branch that no row takes.
  }
}

std::optional<std::pair<JoinStep::Key, bool>> JoinSides::split(const Expression& comparison) const {
  if (comparison.arguments.size() != 2 || comparison.is_random || uses_only(comparison, left) ||
      uses_only(comparison, right))
    return std::nullopt;
  for (const bool is_swapped : {false, true}) {
    const JoinStep::Key key{comparison.arguments[is_swapped ? 1 : 0],
                            comparison.arguments[is_swapped ? 0 : 1]};
    if (uses_only(*key.left, left) && uses_only(*key.right, right))
      return std::pair(key, is_swapped);
  }
  return std::nullopt;
}

JoinStep::Key hashable(JoinStep::Key key, const Settings& settings) {
  const bool is_mixed = key.left->type.physical() != key.right->type.physical();
  const bool has_float = key.left->type.is_float() || key.right->type.is_float();
  for (ExpressionPtr* side : {&key.left, &key.right}) {
    const ExpressionPtr& value = *side;
    // Mixed ones are Int64, UInt64 or Float64. What has no twin on the other side becomes NULL.
    if (has_float ? !is_mixed && side == &key.left : !is_mixed || !value->type.is_signed())
      continue;
    const ExpressionPtr same =
        is_mixed ? make_call(has_float ? "toFloat64" : "toUInt64", {value}, settings) : value;
    *side = make_call("if", {make_call("equals", {same, value}, settings), same, make_literal({})},
                      settings);
  }
  return key;
}

void add_join_condition(const ExpressionPtr& conjunct, const JoinSides& sides,
                        const Settings& settings, JoinStep& join) {
  const auto split = conjunct->is_call_of("equals") ? sides.split(*conjunct) : std::nullopt;
  split ? join.keys.push_back(hashable(split->first, settings))
        : join.conditions.push_back(conjunct);
}

void swap_sides(Plan& join) {
  auto& step = std::get<JoinStep>(join.step);
  std::swap(join.inputs[0], join.inputs[1]);
  std::swap(step.keeps_left, step.keeps_right);
  for (JoinStep::Key& key : step.keys) std::swap(key.left, key.right);
}

}  // namespace tallystick
