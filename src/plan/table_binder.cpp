#include "plan/table_binder.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>
#include "aggregates/combinators.h"
#include "aggregates/summed_column.h"
#include "formats/generated_sources.h"
#include "functions/function.h"
#include "plan/conditions.h"
#include "storage/table_source.h"

namespace tallystick {
namespace {

class TableBinder {
 public:
  TableBinder(const TableRead& read, BindContext& context)
      : read_(read),
        table_(*read.table->about),
        context_(context),
        is_rewritten_(read.reading >= Reading::kRewritten) {}

  BoundSelect bind() {
    const bool merges =
        table_.merges_rows() && read_.reading != Reading::kRaw && (is_rewritten_ || !is_settled());
    using enum TableSource::Order;
    const bool is_sorted = table_.aggregates_rows() ? false : merges || is_rewritten_;
    scan(is_sorted ? (read_.reading == Reading::kRewritten ? kSorted : kSortedFromOldest)
                   : kStored);
    if (merges && table_.aggregates_rows()) aggregate();
    if (is_rewritten_ && table_.aggregates_rows()) sort();
    if (read_.reading == Reading::kMerged) hide_rows();
    if (read_.reading == Reading::kMerged && table_.aggregates_rows() && table_.is_sharded() &&
        !std::ranges::all_of(read_.table->parts, &Part::obeys_key))
      bound_.columns[table_.columns.size() + 1].about.refusal.emplace(
          ErrorCode::kIllegalColumn,
          "A row of this table may be merged from several shards, so it has no _shard_num. "
          "system.parts has that of each part.");
    for (std::size_t i = 0; i < table_.columns.size(); ++i) {
      const ColumnDefinition& summed = table_.columns[i];
      // A total that was merged is checked, so only a float's can be inexact.
      if (table_.is_summed(summed) && (merges ? summed.type.is_float() : has_exact_totals(summed)))
        context_.exact_totals[column(i)->column] = {
            column(i), column(table_.position_of(exact_id(summed.id)))};
    }
    return std::move(bound_);
  }

 private:
  [[nodiscard]] ExpressionPtr& column(std::size_t position) {
    return bound_.columns[position].column;
  }
  [[nodiscard]] ExpressionPtr call(std::string_view name,
                                   std::vector<ExpressionPtr> arguments) const {
    return make_call(name, std::move(arguments), context_.settings());
  }

  [[nodiscard]] bool has_exact_totals(const ColumnDefinition& summed) const {
    return std::ranges::any_of(read_.table->parts, [&](const PartPtr& part) {
      const Part::StoredColumn* exact = part->find(exact_id(summed.id));
      return exact != nullptr && exact->bounds.greatest != Value("");
    });
  }

  /// Whether merging would change nothing, and find no total that does not fit.
  [[nodiscard]] bool is_settled() const {
    return context_.settings().use_merge_skipping && has_distinct_keys(*read_.table) &&
           std::ranges::none_of(table_.columns, [&](const ColumnDefinition& one) {
             return table_.is_summed(one) && !one.type.is_float() && has_exact_totals(one);
           });
  }

  void scan(TableSource::Order order) {
    ScanStep step{std::make_shared<TableSource>(read_.table, order, context_.query),
                  table_.name.text()};
    if (order != TableSource::Order::kStored && table_.chooses_rows())
      step.remark = ", choosing among the rows of each key";
    for (const SourceColumn& about : step.source->columns()) {
      step.request.columns.push_back(bound_.columns.size());
      step.request.ids.push_back(
          bound_.columns.emplace_back(about, context_.new_column(about.type, about.name))
              .column->column);
    }
    bound_.plan = {std::move(step)};
  }

  void aggregate() {
    AggregateStep step{.merges_table = true};
    const std::vector<BoundColumn> inputs = bound_.columns;
    const std::size_t partition = table_.columns.size();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const ExpressionPtr& input = inputs[i].column;
      column(i) = context_.new_column(input->type, input->name);
      // Without any key, no rows would still make a group.
      if (i == partition ? !table_.partition_by.empty() || table_.key.empty()
                         : i < partition && table_.is_key(table_.columns[i])) {
        step.keys.push_back({column(i), input});
      } else {
        step.calls.push_back(i < partition ? merging_call(i, inputs) : plain_call({"any"}, input));
        step.calls.back().column = column(i);
      }
    }
    bound_.plan.add(std::move(step));
  }

  [[nodiscard]] AggregateStep::Call plain_call(const AggregateName& function,
                                               const ExpressionPtr& input) const {
    Aggregate aggregate =
        input->type.is_state()
            ? giving_states(merging_states(bind_state(input->type, context_.settings())))
            : bind_aggregate(function, {&input->type, 1}, context_.settings());
    aggregate.result = input->type;
    return {nullptr, {input}, std::move(aggregate), function.text()};
  }

  [[nodiscard]] AggregateStep::Call merging_call(std::size_t position,
                                                 std::span<const BoundColumn> inputs) const {
    const ColumnDefinition& own = table_.columns[position];
    const bool is_exact = own.id == exact_id(own.id);
    if (!is_exact && !table_.is_summed(own))
      return plain_call(merging_function(table_, own), inputs[position].column);
    const std::size_t place = is_exact ? table_.position_of(own.id ^ exact_id(0)) : position;
    const ColumnDefinition& summed = table_.columns[place];
    std::vector arguments = {inputs[place].column,
                             inputs[table_.position_of(exact_id(summed.id))].column};
    if (!has_exact_totals(summed)) arguments.pop_back();
    const Total total =
        is_exact ? Total::kExact : (is_rewritten_ ? Total::kStored : Total::kChecked);
    return {nullptr, arguments, bind_summed(summed.type, arguments.size() > 1, summed.type, total),
            is_exact ? "exact" : "sum"};
  }

  void sort() {
    SortStep step;
    for (const std::uint32_t id : table_.key)
      step.keys.push_back({column(table_.position_of(id)), false, false});
    if (!step.keys.empty()) bound_.plan.add(std::move(step));
  }

  /// As ClickHouse's FINAL does.
  void hide_rows() {
    const ExpressionPtr zero = make_literal(std::uint64_t{0});
    const auto engine_column = [&](std::size_t i) {
      return column(table_.position_of(table_.engine_columns[i]));
    };
    if (table_.engine == Engine::kReplacing && table_.engine_columns.size() > 1)
      bound_.plan.add(FilterStep{call("equals", {engine_column(1), zero})});
    if (table_.engine == Engine::kCollapsing)
      bound_.plan.add(FilterStep{
          call("and", {call("greater", {engine_column(0), zero}),
                       call("greaterOrEquals", {column(table_.position_of(kWeightId)), zero})})});
  }

  const TableRead& read_;
  const Definition& table_;
  BindContext& context_;
  bool is_rewritten_;
  BoundSelect bound_;
};

BoundSelect bind_arrivals(const Table& table, BindContext& context) {
  const std::vector<ColumnDefinition>& columns = table.about->columns;
  Schema schema;
  for (const ColumnDefinition& column : columns) schema.push_back({column.name, column.type});
  BoundSelect bound = bind_whole(
      table.arrivals ? table.arrivals : make_rows_source(schema, RowStore(types_of(schema))),
      table.about->name.text(), context);
  for (std::size_t i = 0; i < columns.size(); ++i)
    bound.columns[i].about.is_virtual = columns[i].kind == ColumnKind::kHidden;
  return bound;
}

}  // namespace

BoundSelect bind_read(const TableRead& read, BindContext& context) {
  if (read.table->about->is_kafka()) return bind_arrivals(*read.table, context);
  return TableBinder(read, context).bind();
}

void use_exact_totals(AggregateStep::Call& sum, const BindContext& context) {
  const ExpressionPtr value = sum.arguments[0];
  const auto found =
      value->is_column() ? context.exact_totals.find(value->column) : context.exact_totals.end();
  // An outer join may have made it Nullable.
  if (found == context.exact_totals.end() || found->second[0]->type != value->type) return;
  sum.arguments.push_back(found->second[1]);
  sum.aggregate = bind_summed(value->type, true, sum.aggregate.result, Total::kChecked);
}

AggregateName merging_function(const Definition& table, const ColumnDefinition& column) {
  if (table.is_summed(column)) return {"sum"};
  if (column.type.function.empty()) return {"any"};
  AggregateName function = AggregateName::parse(column.type.function);
  if (column.type.is_state()) function.name += "MergeState";
  return function;
}

}  // namespace tallystick
