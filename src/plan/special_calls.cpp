// The calls that ExpressionBinder cannot leave to a function's definition.

#include <fmt/format.h>

#include <algorithm>

#include "base/override.h"
#include "base/text.h"
#include "functions/function.h"
#include "functions/lambda.h"
#include "plan/expression_binder.h"
#include "plan/subqueries.h"
#include "plan/window_binder.h"

namespace tallystick {
namespace {

bool uses_any(const Expression& value, const std::unordered_set<ColumnId>& columns) {
  bool found = false;
  if (!columns.empty())
    for_each_column(
        value, [&](const Expression& column) { found = found || columns.contains(column.column); });
  return found;
}

bool have_same_keys(const WindowStep& left, const WindowStep& right) {
  return std::ranges::equal(left.partition, right.partition, SameExpression()) &&
         std::ranges::equal(left.order, right.order,
                            [](const SortStep::Key& a, const SortStep::Key& b) {
                              return same_expression(*a.column, *b.column) &&
                                     a.descending == b.descending && a.nulls_first == b.nulls_first;
                            });
}

}  // namespace

ExpressionPtr as_array(const ExpressionPtr& value, const sql::Expression& written,
                       const BindContext& context) {
  if (value->type.is_map()) return make_call("mapEntries", {value}, context.settings());
  if (!value->type.is_array())
    context.fail_at(written.position, ErrorCode::kTypeMismatch,
                    fmt::format("This must be an array or a map, but is {}.", value->type.name()));
  return value;
}

bool ExpressionBinder::has_window(const Expression& expression) const {
  return uses_any(expression, window_columns_);
}

void ExpressionBinder::refuse_windows(const ExpressionPtr& value, sql::Position position,
                                      std::string_view place) const {
  if (!uses_any(*value, window_columns_)) return;
  context_.fail_at(position, ErrorCode::kIllegalAggregation,
                   fmt::format("A window function cannot stand in {}.{}", place,
                               place == "WHERE" || place == "HAVING" ? " Use QUALIFY." : ""));
}

void ExpressionBinder::refuse_lambda_parameters(const ExpressionPtr& value,
                                                const sql::Expression& call) const {
  if (uses_any(*value, lambda_columns_))
    context_.fail_at(call.position, ErrorCode::kBadArguments,
                     fmt::format("{} cannot use the parameter of a lambda.", call.name));
}

/// Null unless a query stands on the right, or the name of one.
ExpressionPtr ExpressionBinder::bind_in(const sql::Expression& call) {
  const sql::Expression& right = call.arguments[1];
  sql::Select whole_table;
  for (const Definitions* with = context_.definitions; with != nullptr; with = with->outer) {
    if (right.kind == sql::Expression::Kind::kName &&
        std::ranges::count(with->tables, right.name, &sql::Table::alias) > 0)
      whole_table.from = {right, {}};
  }
  if (!right.subquery && !whole_table.from) return nullptr;
  whole_table.columns.emplace_back().kind = sql::Expression::Kind::kStar;
  const ExpressionPtr found = bind_membership(
      bind(call.arguments[0]), right.subquery ? *right.subquery : whole_table, context_);
  return call.name == "in" ? found : make_call("not", {found}, context_.settings());
}

ExpressionPtr ExpressionBinder::bind_with_lambda(const sql::Expression& call) {
  const FunctionDefinition* definition = find_function(call.name);
  const sql::Expression& lambda = call.arguments[0];
  if (definition == nullptr) fail_unknown_function(call);
  if (!definition->takes_lambda || lambda.arguments.size() != 2) fail_unknown_function(lambda);

  std::vector<ExpressionPtr> arrays;
  std::vector<DataType> types;
  for (const sql::Expression& written : std::span(call.arguments).subspan(1)) {
    const ExpressionPtr& array = arrays.emplace_back(bind(written));
    if (!array->type.is_map()) std::ignore = as_array(array, written, context_);
    types.insert(types.end(), array->type.parts.begin(), array->type.parts.end());
  }
  const std::vector<sql::Expression>& names = lambda.arguments[0].arguments;
  if (names.size() != types.size() || types.empty()) {
    context_.fail_at(lambda.position, ErrorCode::kWrongArgumentCount,
                     fmt::format("The lambda has {} parameters, but gets {} values at a time.",
                                 names.size(), types.size()));
  }
  Locals locals = locals_;
  std::vector<ColumnId> parameters;
  for (std::size_t i = 0; i < names.size(); ++i) {
    parameters.push_back(
        locals.emplace_back(names[i].name, context_.new_column(types[i], names[i].name))
            .second->column);
    lambda_columns_.insert(parameters.back());
  }
  const Override named(locals_, std::move(locals));
  const ExpressionPtr body = bind(lambda.arguments[1]);
  try {
    return make_call(call.name, {arrays[0]}, context_.settings(),
                     make_array_map(body, parameters, arrays));
  } catch (const Error& error) {
    fail_call(error, call, arrays);
  }
}

ExpressionPtr ExpressionBinder::bind_array_join(const sql::Expression& call) {
  check_argument_count("arrayJoin", call.arguments.size(), 1, 1);
  const ExpressionPtr array = as_array(bind(call.arguments[0]), call.arguments[0], context_);
  refuse_lambda_parameters(array, call);
  for (const Computed& known : unnests_) {
    if (same_expression(*known.value, *array)) return known.column;
  }
  const ExpressionPtr column = context_.new_column(array->type.parts[0], sql::to_text(call));
  if (has_aggregate(*array)) aggregate_columns_.insert(column->column);
  if (uses_any(*array, window_columns_)) window_columns_.insert(column->column);
  return unnests_.emplace_back(column, array).column;
}

ExpressionPtr ExpressionBinder::bind_window_call(const sql::Expression& call) {
  if (select_ == nullptr)
    context_.fail_at(call.position, ErrorCode::kIllegalAggregation,
                     "A window function cannot stand here.");
  const std::string text = sql::to_text(
      call, [](const sql::Expression& name) { return name.qualifier + '.' + name.name; });
  if (const auto known = window_calls_.find(text); known != window_calls_.end() && locals_.empty())
    return known->second;

  WindowStep step = bind_window(call, *select_, *this, context_);
  step.for_each_value([&](const ExpressionPtr& value) {
    refuse_windows(value, call.position, "another window function");
    refuse_lambda_parameters(value, call);
  });
  const ExpressionPtr column = step.calls[0].column;
  window_columns_.insert(column->column);
  const auto alike =
      std::ranges::find_if(windows_, std::bind_front(have_same_keys, std::cref(step)));
  alike != windows_.end() ? alike->calls.push_back(std::move(step.calls[0]))
                          : windows_.push_back(std::move(step));
  if (locals_.empty()) window_calls_[text] = column;
  return column;
}

}  // namespace tallystick
