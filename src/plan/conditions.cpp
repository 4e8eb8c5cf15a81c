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

ColumnValues values_of(std::span<const Computed> columns) {
  ColumnValues values;
  for (const auto& [column, value] : columns) values[column->column] = value;
  return values;
}

void pass_on_columns(const Expression& value, std::set<ColumnId>& unlisted, ProjectStep& step) {
  for_each_column(value, [&](const Expression& used) {
    if (unlisted.erase(used.column) == 0) return;
    const ExpressionPtr column = make_column(used.column, used.type, used.name);
    step.columns.push_back({column, column});
  });
}

bool is_never_true(const Expression& condition) {
  return condition.is_literal() &&
         (is_null(condition.value) || condition.value == Value(std::uint64_t{0}));
}

bool is_comparison(const Expression& value) {
  return std::ranges::any_of(std::array{"equals", "notEquals", "less", "lessOrEquals", "greater",
                                        "greaterOrEquals", "in", "notIn"},
                             [&](const char* name) { return value.is_call_of(name); });
}

bool is_costly(const Expression& value) {
  return std::ranges::any_of(value.arguments, [&](const ExpressionPtr& argument) {
    return (argument->type.physical() == Physical::kString && !is_comparison(value)) ||
           is_costly(*argument);
  });
}

ExpressionPtr carried_across(const ExpressionPtr& condition, const JoinStep& join,
                             bool is_from_left, const Settings& settings) {
  if (condition->is_literal() || condition->is_random ||
      (is_from_left ? join.keeps_right : join.keeps_left))
    return nullptr;
  ColumnValues others;
  for (const JoinStep::Key& key : join.keys) {
    const auto& [own, other] =
        is_from_left ? std::tie(key.left, key.right) : std::tie(key.right, key.left);
    if (!is_same_when_equal(own->type) || own->type.plain() != other->type.plain() ||
        other->may_fail || other->is_random)
      continue;
    if (own->is_column()) others[own->column] = other;
    // Of an integer that was widened to be a key, only a comparison with constants is the same.
    if (own->is_call_of("_CAST") && own->type.is_integer() && is_comparison(*condition) &&
        own->arguments[0]->type.is_integer() &&
        own->type.width() > own->arguments[0]->type.width() &&
        same_expression(*own->arguments[0], *condition->arguments[0]) &&
        std::ranges::all_of(std::span(condition->arguments).subspan(1), &Expression::is_literal)) {
      std::vector<ExpressionPtr> arguments = condition->arguments;
      arguments[0] = other;
      return make_call(condition->name, std::move(arguments), settings);
    }
  }
  const ExpressionPtr copy = written_out(condition, others);
  return copy && !copy->may_fail ? copy : nullptr;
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
