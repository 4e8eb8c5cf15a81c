#include "plan/subqueries.h"

#include <fmt/format.h>

#include "base/override.h"
#include "base/text.h"
#include "column/key_index.h"
#include "functions/function.h"
#include "functions/set_lookup.h"
#include "plan/conditions.h"
#include "plan/expression_binder.h"
#include "plan/optimiser.h"
#include "plan/run_query.h"

namespace tallystick {
namespace {

/// A set up to this size becomes a list of constants, by which scans can prune.
constexpr std::size_t kMostListed = 256;

BoundSelect bind_within_expression(const sql::Select& select, BindContext& context,
                                   ExpressionBinder* outer = nullptr) {
  std::size_t& around = context.attempt.expression_subqueries;
  const Override deeper(around, around + 1);
  return bind_subquery(select, context, outer);
}

ExpressionPtr whole_row(const Query& query, const Settings& settings) {
  return query.columns.size() == 1 ? query.columns[0] : make_call("tuple", query.columns, settings);
}

/// Comparing them finds the types in which they can be keys.
std::vector<ExpressionPtr> equalities_of(const ExpressionPtr& value,
                                         std::span<const ExpressionPtr> columns,
                                         const Settings& settings) {
  const std::size_t fields = value->type.is_tuple() ? value->type.parts.size() : 1;
  if (columns.size() > 1 && columns.size() != fields)
    fail(ErrorCode::kUnequalColumnCounts, "IN has {} on its left, but the subquery has {} columns.",
         fields, columns.size());
  std::vector<ExpressionPtr> equalities;
  for (std::uint64_t i = 0; i < columns.size(); ++i) {
    const ExpressionPtr own =
        columns.size() == 1
            ? value
            : (value->is_call_of("tuple")
                   ? value->arguments[i]
                   : make_call("tupleElement", {value, make_literal(i + 1)}, settings));
    add_conjuncts(make_call("equals", {own, columns[i]}, settings), equalities);
  }
  return equalities;
}

/// Adds a lookup that gives each outer row the first inner one that meets the conditions. Returns a
/// column that says whether there is one. `columns` come along.
ExpressionPtr add_lookup(Plan plan, std::vector<ExpressionPtr> conditions,
                         std::span<const ExpressionPtr> columns, ExpressionBinder& outer,
                         BindContext& context) {
  const ExpressionPtr found = context.new_column(TypeId::kUInt8, "found");
  ProjectStep marked{{{found, make_literal(std::uint64_t{1})}}};
  std::set<ColumnId> unlisted = plan.columns();
  for (const std::span values : {std::span<const ExpressionPtr>(conditions), columns}) {
    for (const ExpressionPtr& value : values) pass_on_columns(*value, unlisted, marked);
  }
  plan.add(std::move(marked));
  outer.lookups().push_back({std::move(plan),
                             {.keeps_left = true, .matches = JoinMatches::kFirst},
                             std::move(conditions)});
  return found;
}

/// Groups the inner rows by their sides of the conditions, which it restates over the groups.
AggregateStep grouping_for(Correlation& correlation, const Plan& plan, sql::Position position,
                           BindContext& context) {
  const std::set<ColumnId> inner = plan.columns();
  AggregateStep step{{}, correlation.calls};
  for (ExpressionPtr& condition : correlation.conditions) {
    std::vector<ExpressionPtr> sides = condition->is_call_of("equals")
                                           ? condition->arguments
                                           : std::vector<ExpressionPtr>(2, condition);
    if (uses_only(*sides[1], inner)) std::swap(sides[0], sides[1]);
    bool is_mixed = !uses_only(*sides[0], inner);
    for_each_column(*sides[1], [&](const Expression& column) {
      is_mixed = is_mixed || inner.contains(column.column);
    });
    if (is_mixed)
      context.fail_at(position, ErrorCode::kNotImplemented,
                      "A subquery that stands for a value can use the columns of the query around "
                      "it only in equalities. Other uses are not supported.");
    condition = make_call(
        "equals",
        {sides[1],
         step.keys.emplace_back(context.new_column(sides[0]->type, "key"), sides[0]).column},
        context.settings());
  }
  return step;
}

ExpressionPtr bind_correlated_value(BoundSelect bound, Correlation correlation,
                                    sql::Position position, ExpressionBinder& outer,
                                    BindContext& context) {
  const auto call = [&](std::string_view name, std::vector<ExpressionPtr> arguments) {
    return make_call(name, std::move(arguments), context.settings());
  };
  Query query = to_query(std::move(bound));
  ExpressionPtr value = whole_row(query, context.settings());
  AggregateStep step = grouping_for(correlation, query.plan, position, context);
  const auto aggregate = [&](const std::string& name, const std::vector<ExpressionPtr>& arguments) {
    const Aggregate function = bind_aggregate(
        {name}, arguments.empty() ? std::span<const DataType>() : std::span(&arguments[0]->type, 1),
        context.settings());
    return step.calls
        .emplace_back(context.new_column(function.result, name), arguments, function, name)
        .column;
  };
  // No rows count as 0, and give NULL in any other way.
  const bool counts =
      !step.calls.empty() && std::ranges::all_of(step.calls, [](const AggregateStep::Call& one) {
        return to_lower(one.function).starts_with("count") ||
               to_lower(one.function).starts_with("uniq");
      });
  const bool takes_row = step.calls.empty();
  if (takes_row) {
    value = aggregate("any", {value});
    const ExpressionPtr has_several =
        call("greater", {aggregate("count", {}), make_literal(std::uint64_t{1})});
    if (!correlation.takes_any_row)
      value = call(
          "if", {call("throwIf",
                      {has_several,
                       make_literal("A subquery that stands for a value gave more than one row.")}),
                 value, value});
  }
  query.plan.add(std::move(step));
  const ExpressionPtr found = add_lookup(std::move(query.plan), std::move(correlation.conditions),
                                         {&value, 1}, outer, context);
  if (takes_row && value->type.is_tuple()) {
    const ExpressionPtr message = make_literal(
        fmt::format("The subquery gave no row, and {} cannot be NULL.", value->type.name()));
    return call("if", {call("throwIf", {call("not", {found}), message}), value, value});
  }
  if (!value->type.can_be_null()) return value;
  return counts ? call("toNullable", {value}) : call("if", {found, value, make_literal({})});
}

}  // namespace

void join_lookup(Lookup lookup, Plan& plan, const Settings& settings) {
  // The time to plan a chain of joins grows much faster than its length.
  constexpr std::size_t kLongestChain = 500;
  std::size_t chain = 0;
  for (const Plan* at = &plan; std::holds_alternative<JoinStep>(at->step); at = at->inputs.data())
    ++chain;
  if (chain >= kLongestChain)
    fail(ErrorCode::kQueryTooBig,
         "A SELECT may have at most {} joins and subqueries that are run as joins.", kLongestChain);
  check_cancelled();
  plan.add(std::move(lookup.join));
  plan.inputs.push_back(std::move(lookup.plan));
  const JoinSides sides(plan);
  const std::set<ColumnId> columns = plan.columns();
  for (const ExpressionPtr& condition : lookup.conditions) {
    if (!uses_only(*condition, columns))
      fail(ErrorCode::kNotImplemented,
           "This use of a column of the query around a subquery is not supported.");
    add_join_condition(condition, sides, settings, std::get<JoinStep>(plan.step));
  }
}

Lookup bind_semi_join(const ExpressionPtr& value, const sql::Select& select, bool is_wanted,
                      BindContext& context) {
  Query query = to_query(bind_within_expression(select, context));
  AggregateStep distinct;
  for (ExpressionPtr& column : query.columns)
    column =
        distinct.keys.emplace_back(context.new_column(column->type, column->name), column).column;
  query.plan.add(std::move(distinct));
  return {
      std::move(query.plan),
      {.keeps_left = !is_wanted, .matches = is_wanted ? JoinMatches::kFirst : JoinMatches::kNone},
      equalities_of(value, query.columns, context.settings())};
}

ExpressionPtr bind_scalar_subquery(const sql::Expression& subquery, ExpressionBinder& outer,
                                   BindContext& context) {
  ExpressionPtr& known = context.attempt.scalars[subquery.subquery.get()];
  if (known) return known;
  BoundSelect bound = bind_within_expression(*subquery.subquery, context, &outer);
  if (std::optional<Correlation> correlation = std::move(bound.correlation))
    return bind_correlated_value(std::move(bound), std::move(*correlation), subquery.position,
                                 outer, context);
  Query query = to_query(std::move(bound));
  query.columns = {whole_row(query, context.settings())};
  const DataType type = query.columns[0]->type;
  std::optional<Value> value;
  for_each_batch(std::move(query), context, [&](const Batch& batch) {
    if (value || batch.rows > 1)
      context.fail_at(subquery.position, ErrorCode::kBadScalarSubquery,
                      "A subquery that stands for a value gave more than one row.");
    value = batch.columns[0].value(0);
  });
  if (!value && !type.can_be_null()) {
    context.fail_at(subquery.position, ErrorCode::kBadScalarSubquery,
                    fmt::format("The subquery gave no row, and {} cannot be NULL.", type.name()));
  }
  return known = make_literal(value.value_or(Value()), type.or_null(type.can_be_null()));
}

ExpressionPtr bind_exists(const sql::Select& select, ExpressionBinder& outer,
                          BindContext& context) {
  BoundSelect bound = bind_within_expression(select, context, &outer);
  if (bound.correlation && !bound.correlation->calls.empty()) return make_literal(std::uint64_t{1});
  if (bound.correlation)
    return add_lookup(std::move(bound.plan), bound.correlation->conditions, {}, outer, context);
  Query query{std::move(bound.plan)};
  query.plan.add(LimitStep{0, 1});
  std::uint64_t exists = 0;
  for_each_batch(std::move(query), context, [&](const Batch&) { exists = 1; });
  return make_literal(exists);
}

ExpressionPtr bind_membership(const ExpressionPtr& value, const sql::Select& select,
                              BindContext& context) {
  const Settings& settings = context.settings();
  Query query = to_query(bind_within_expression(select, context));
  if (value->type.is_nothing()) return value;
  const std::vector<ExpressionPtr> equalities = equalities_of(value, query.columns, settings);
  std::vector<ExpressionPtr> arguments = {value};
  std::vector<DataType> types;
  query.columns.clear();
  for (const ExpressionPtr& equality : equalities) {
    if (!equality->is_call_of("equals")) return make_call("in", {value}, settings);  // With NULL.
    const JoinStep::Key key = hashable({equality->arguments[0], equality->arguments[1]}, settings);
    arguments.push_back(key.left);
    types.push_back(query.columns.emplace_back(key.right)->type.plain());
    if (key.right->type.nullable)
      query.plan.add(FilterStep{make_call("isNotNull", {key.right}, settings)});
  }

  std::shared_ptr<KeyIndex> set = KeyIndex::make(types);
  std::vector<Column> rooms(types.size());
  Buffer<std::uint32_t> numbers(kBatchRows);
  for_each_batch(std::move(query), context, [&](const Batch& batch) {
    std::vector<Vector> keys;
    for (const Vector& column : batch.columns) keys.push_back(flatten(column, rooms[keys.size()]));
    set->number(keys, numbers.data());
  });
  if (set->size() > kMostListed || value->type.is_tuple() ||
      arguments[1] != equalities[0]->arguments[0])
    return make_computed(fmt::format("inSet{}", context.next_column++),
                         DataType(TypeId::kUInt8).or_null(value->type.nullable),
                         std::move(arguments), make_set_lookup(set, types));

  arguments.erase(arguments.begin());
  set->read(0, set->size(), rooms);
  for (std::size_t row = 0; row < set->size(); ++row)
    arguments.push_back(make_literal(rooms[0].view().value(row), types[0]));
  return make_call("in", std::move(arguments), settings);
}

}  // namespace tallystick
