#include "plan/subqueries.h"

#include <fmt/format.h>

#include "base/override.h"
#include "column/key_index.h"
#include "functions/function.h"
#include "plan/conditions.h"
#include "plan/lowering.h"
#include "plan/optimiser.h"

namespace tallystick {
namespace {

/// A set up to this size becomes a list of constants, by which scans can prune.
constexpr std::size_t kMostListed = 256;

class Visitor final : public Writer {
 public:
  explicit Visitor(std::function<void(const Batch&)> visit) : visit_(std::move(visit)) {}
  void write(const Batch& batch) override { visit_(batch); }
  void finish() override {}

 private:
  std::function<void(const Batch&)> visit_;
};

BoundSelect bind_within_expression(const sql::Select& select, BindContext& context) {
  std::size_t& around = context.attempt.expression_subqueries;
  const Override deeper(around, around + 1);
  return bind_subquery(select, context);
}

void run(Query query, BindContext& context, std::function<void(const Batch&)> visit) {
  optimise(query, context.settings());
  Visitor writer(std::move(visit));
  run_pipelines(lower(query, writer, context.query), context.query);
}

ExpressionPtr whole_row(const Query& query, const Settings& settings) {
  return query.columns.size() == 1 ? query.columns[0] : make_call("tuple", query.columns, settings);
}

/// The arguments are the value, and then its keys.
ExpressionPtr look_up(std::vector<ExpressionPtr> arguments, std::shared_ptr<const KeyIndex> set,
                      std::size_t number) {
  const DataType type = DataType(TypeId::kUInt8).or_null(arguments[0]->type.nullable);
  Kernel kernel = [set = std::move(set)](const KernelInput& input, Column& out) {
    std::array<std::uint32_t, kBatchRows> numbers;
    set->find(input.arguments.subspan(1), numbers.data());
    auto* results = out.overwrite<std::uint8_t>(input.rows);
    for (std::size_t row = 0; row < input.rows; ++row)
      results[row] = numbers[row] != KeyIndex::kNotFound;
    if (const std::uint8_t* nulls = input.arguments[0].nulls)
      add_flags(nulls, {out.edit_nulls(), input.rows});
  };
  return make_computed(fmt::format("inSet{}", number), type, std::move(arguments),
                       std::make_shared<const Computation>(
                           Computation{.kernel = std::move(kernel), .handles_nulls = true}));
}

}  // namespace

ExpressionPtr bind_scalar_subquery(const sql::Expression& subquery, BindContext& context) {
  ExpressionPtr& known = context.attempt.scalars[subquery.subquery.get()];
  if (known) return known;
  Query query = to_query(bind_within_expression(*subquery.subquery, context));
  query.columns = {whole_row(query, context.settings())};
  const DataType type = query.columns[0]->type;
  std::optional<Value> value;
  run(std::move(query), context, [&](const Batch& batch) {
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

ExpressionPtr bind_exists(const sql::Select& select, BindContext& context) {
  Query query{bind_within_expression(select, context).plan};
  query.plan.add(LimitStep{0, 1});
  std::uint64_t exists = 0;
  run(std::move(query), context, [&](const Batch&) { exists = 1; });
  return make_literal(exists);
}

ExpressionPtr bind_membership(const ExpressionPtr& value, const sql::Select& select,
                              BindContext& context) {
  const Settings& settings = context.settings();
  Query query = to_query(bind_within_expression(select, context));
  if (value->type.is_nothing()) return value;
  const std::size_t fields = value->type.is_tuple() ? value->type.parts.size() : 1;
  if (query.columns.size() > 1 && query.columns.size() != fields)
    fail(ErrorCode::kUnequalColumnCounts, "IN has {} on its left, but the subquery has {} columns.",
         fields, query.columns.size());

  // Comparing them finds the types in which they can be keys.
  std::vector<ExpressionPtr> equalities;
  for (std::uint64_t i = 0; i < query.columns.size(); ++i) {
    const ExpressionPtr own =
        query.columns.size() == 1
            ? value
            : make_call("tupleElement", {value, make_literal(i + 1)}, settings);
    add_conjuncts(make_call("equals", {own, query.columns[i]}, settings), equalities);
  }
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
  run(std::move(query), context, [&](const Batch& batch) {
    std::vector<Vector> keys;
    for (const Vector& column : batch.columns) keys.push_back(flatten(column, rooms[keys.size()]));
    set->number(keys, numbers.data());
  });
  if (set->size() > kMostListed || value->type.is_tuple() ||
      arguments[1] != equalities[0]->arguments[0])
    return look_up(std::move(arguments), std::move(set), context.next_column++);

  arguments.erase(arguments.begin());
  set->read(0, set->size(), rooms);
  for (std::size_t row = 0; row < set->size(); ++row)
    arguments.push_back(make_literal(rooms[0].view().value(row), types[0]));
  return make_call("in", std::move(arguments), settings);
}

}  // namespace tallystick
