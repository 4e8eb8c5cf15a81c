// INTERSECT and EXCEPT count the rows of both sides in one grouping, so they spill as that does.

#include "plan/set_operations.h"

#include "functions/cast.h"
#include "functions/function.h"

namespace tallystick {
namespace {

/// The column at one position of all operands.
SourceColumn common_column(std::span<const BoundSelect> operands, std::size_t position) {
  SourceColumn common = operands[0].columns[position].about;
  for (const BoundSelect& operand : operands) {
    const auto& [about, column] = operand.columns[position];
    if (about.refusal) return {common.name, TypeId::kNothing, false, about.refusal};
    const std::optional<DataType> type = widened_type(common.type, column->type);
    if (!type) {
      fail(ErrorCode::kNoCommonType,
           "Column {} is {} in one query and {} in another. Convert one of them.{}", position + 1,
           common.type.name(), column->type.name(), about.note.empty() ? "" : ' ' + about.note);
    }
    common.type = *type;
    if (about.is_unclear) common.note = about.note;
    common.is_unclear = common.is_unclear || about.is_unclear;
  }
  return common;
}

BoundSelect unite(std::vector<BoundSelect> operands, BindContext& context) {
  const std::size_t width = operands[0].columns.size();
  for (const BoundSelect& operand : operands) {
    if (operand.columns.size() != width) {
      fail(ErrorCode::kUnequalColumnCounts,
           "UNION, INTERSECT and EXCEPT need queries with as many columns, but one has {} and "
           "another {}.",
           width, operand.columns.size());
    }
  }
  BoundSelect all;
  UnionStep step;
  for (std::size_t i = 0; i < width; ++i) {
    const SourceColumn about = common_column(operands, i);
    UnionStep::Output& output =
        step.outputs.emplace_back(context.new_column(about.type, about.name));
    for (const BoundSelect& operand : operands)
      output.values.push_back(
          about.refusal ? make_literal({})
                        : make_widened(operand.columns[i].column, about.type, context.settings()));
    all.columns.push_back({about, output.column});
  }
  all.plan.step = std::move(step);
  for (BoundSelect& operand : operands) all.plan.inputs.push_back(std::move(operand.plan));
  return all;
}

AggregateStep grouping_on_all(std::span<BoundColumn> columns, BindContext& context) {
  AggregateStep step;
  for (auto& [about, column] : columns) {
    if (about.refusal) throw Error(*about.refusal);
    column = step.keys.emplace_back(context.new_column(column->type, column->name), column).column;
  }
  return step;
}

}  // namespace

BoundSelect bind_set_operation(const sql::Select& select, BindContext& context) {
  std::vector<BoundSelect> operands;
  operands.reserve(select.operands.size());
  for (const sql::Select& operand : select.operands)
    operands.push_back(bind_subquery(operand, context));
  BoundSelect all = unite(std::move(operands), context);
  if (select.set_operator == sql::SetOperator::kUnion) {
    if (select.distinct) all.plan.add(grouping_on_all(all.columns, context));
    return all;
  }

  const auto call = [&](std::string_view name, std::vector<ExpressionPtr> arguments) {
    return make_call(name, std::move(arguments), context.settings());
  };
  const ExpressionPtr zero = make_literal(std::uint64_t{0});
  const ExpressionPtr one = make_literal(std::uint64_t{1});
  AggregateStep step = grouping_on_all(all.columns, context);
  for (const bool is_left : {true, false}) {
    const ExpressionPtr flag = context.new_column(TypeId::kUInt8, is_left ? "is_left" : "is_right");
    std::get<UnionStep>(all.plan.step)
        .outputs.push_back({flag, {is_left ? one : zero, is_left ? zero : one}});
    step.calls.push_back({context.new_column(TypeId::kUInt64, "sum(" + flag->name + ")"),
                          {flag},
                          bind_aggregate({"sum"}, {&flag->type, 1}, context.settings()),
                          "sum"});
  }
  const ExpressionPtr left = step.calls[0].column;
  const ExpressionPtr right = step.calls[1].column;
  all.plan.add(std::move(step));

  const ExpressionPtr copies = select.set_operator == sql::SetOperator::kIntersect
                                   ? call("least", {left, right})
                               : select.distinct ? call("equals", {right, zero})
                                                 : call("minus", {left, right});
  all.plan.add(FilterStep{call("greater", {copies, zero})});
  if (!select.distinct)
    all.plan.add(UnnestStep{
        {{context.new_column(TypeId::kUInt8, "copy"), call("arrayWithConstant", {copies, zero})}}});
  return all;
}

}  // namespace tallystick
