// The calls that ExpressionBinder cannot leave to a function's definition.

#include <fmt/format.h>

#include <algorithm>

#include "base/override.h"
#include "base/text.h"
#include "functions/cast.h"
#include "functions/function.h"
#include "functions/lambda.h"
#include "plan/conditions.h"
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

void note_conjuncts(const sql::Expression& condition,
                    std::unordered_set<const sql::Expression*>& conjuncts) {
  if (!condition.alias.empty()) return;
  conjuncts.insert(&condition);
  for (const sql::Expression& operand : condition.is_call_of("and")
                                            ? std::span(condition.arguments)
                                            : std::span<const sql::Expression>())
    note_conjuncts(operand, conjuncts);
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

ExpressionPtr ExpressionBinder::bind_where(const sql::Expression& where, ExpressionBinder* outer,
                                           std::vector<ExpressionPtr>& correlated) {
  // A join that spills would not keep the order of a subquery.
  if (context_.settings().use_semi_joins && !scope_->is_sorted()) note_conjuncts(where, conjuncts_);
  const Override around(outer_, outer);
  ExpressionPtr condition = as_condition(bind_per_row(where, "WHERE"), where, context_);
  if (outer_columns_.empty()) return condition;
  std::vector<ExpressionPtr> own;
  std::vector<ExpressionPtr> all;
  add_conjuncts(condition, all);
  for (const ExpressionPtr& conjunct : all)
    (uses_any(*conjunct, outer_columns_) ? correlated : own).push_back(conjunct);
  return conjunction(std::move(own), context_.settings());
}

/// Null unless a query stands on the right, or the name of a table.
ExpressionPtr ExpressionBinder::bind_in(const sql::Expression& call) {
  const sql::Expression& right = call.arguments[1];
  const bool is_name = right.kind == sql::Expression::Kind::kName;
  bool is_table =
      is_name &&
      (context_.find_table({right.qualifier, right.name}) != nullptr ||
       std::ranges::count(context_.external_tables, right.name, &ExternalTable::name) > 0) &&
      !aliases_.contains(right.name) && (scope_ == nullptr || !scope_->find(right, true));
  for (const Definitions* with = context_.definitions; is_name && with != nullptr;
       with = with->outer)
    is_table = is_table || std::ranges::count(with->tables, right.name, &sql::Table::alias) > 0;
  if (!right.subquery && !is_table) return nullptr;
  const sql::Select whole_table = is_table ? sql::select_all(right) : sql::Select();
  const sql::Select& select = is_table ? whole_table : *right.subquery;
  const ExpressionPtr value = bind(call.arguments[0]);
  const bool is_wanted = call.name == "in";
  if (conjuncts_.contains(&call) && !value->is_literal() && !value->may_fail && !value->is_random &&
      !value->type.is_nothing() && unnests_.empty() && !uses_any(*value, outer_columns_) &&
      !has_aggregate(*value) && !has_window(*value)) {
    lookups_.push_back(bind_semi_join(value, select, is_wanted, context_));
    return is_wanted ? make_literal(std::uint64_t{1})
                     : make_call("isNotNull", {value}, context_.settings());
  }
  const ExpressionPtr found = bind_membership(value, select, context_);
  return is_wanted ? found : make_call("not", {found}, context_.settings());
}

/// Null unless WITH has given this name to a lambda.
const sql::Expression* ExpressionBinder::find_lambda(const std::string& name) const {
  for (const Definitions* with = context_.definitions; with != nullptr; with = with->outer) {
    const auto value = std::ranges::find(with->values, name, &sql::Expression::alias);
    if (value != with->values.end())
      return value->is_call_of("lambda") && value->arguments.size() == 2 ? &*value : nullptr;
  }
  return nullptr;
}

ExpressionPtr ExpressionBinder::bind_lambda_call(const sql::Expression& call,
                                                 const sql::Expression& lambda) {
  constexpr std::size_t kMostCalls = 100'000;
  if (++context_.attempt.lambda_calls > kMostCalls)
    fail(ErrorCode::kQueryTooBig, "The lambdas of WITH may be called at most {} times.",
         kMostCalls);
  const std::vector<sql::Expression>& names = lambda.arguments[0].arguments;
  check_argument_count(call.name, call.arguments.size(), names.size(), names.size());
  Locals locals;
  for (const sql::Expression& name : names)
    locals.emplace_back(name.name, bind(call.arguments[locals.size()]));
  return bind_with(lambda.arguments[1], std::move(locals));
}

ExpressionPtr ExpressionBinder::bind_with_lambda(const sql::Expression& call,
                                                 const sql::Expression& lambda) {
  const FunctionDefinition* definition = find_function(call.name);
  if (definition == nullptr) fail_unknown_function(call);
  if (!definition->takes_lambda || lambda.arguments.size() != 2) fail_unknown_function(lambda);
  std::vector<ExpressionPtr> arrays;
  std::vector<DataType> types;
  const bool folds = definition->name() == "arrayFold";
  if (folds) check_argument_count("arrayFold", call.arguments.size(), 3, kAnyNumber);
  const ExpressionPtr start = folds ? bind(call.arguments.back()) : nullptr;
  if (folds) types.push_back(start->type);
  for (const sql::Expression& written :
       std::span(call.arguments).subspan(1, call.arguments.size() - (folds ? 2 : 1))) {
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
    if (folds)
      return make_array_fold(make_cast(body, start->type, CastMode::kExact, context_.settings()),
                             parameters, arrays, start);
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
