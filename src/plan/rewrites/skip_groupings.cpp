// Leaves out a grouping where each group is one stored row, as in a merged view or a projection.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <numeric>
#include <utility>
#include "functions/row_aggregate.h"
#include "plan/conditions.h"
#include "plan/optimiser.h"
#include "storage/table_source.h"

namespace tallystick {
namespace {

ExpressionPtr of_one_row(const AggregateStep::Call& call) {
  const bool has_arrays = !call.arguments.empty() && call.arguments[0]->type.is_array();
  return make_computed(call.function, call.column->type, call.arguments,
                       make_row_aggregate({call.aggregate, call.column->name, has_arrays}));
}

bool has_one_row_each(const AggregateStep& grouping, Plan& rows) {
  const ScanStep* scan = scan_of_stored_rows(rows);
  if (scan == nullptr) return false;
  const Table& table = *dynamic_cast<const TableSource&>(*scan->source).table();
  // A merged part may keep both a state and its cancel.
  if (table.about->engine == Engine::kCollapsing) return false;
  if (!scan->has_distinct_keys && !(has_distinct_keys(table) && table.partitions().size() == 1))
    return false;
  const ScanRequest& request = scan->request;
  return std::ranges::all_of(table.about->key, [&](std::uint32_t id) {
    const std::size_t position = table.about->position_of(id);
    const std::size_t place =
        std::ranges::find(request.columns, position) - request.columns.begin();
    const DataType& type = table.about->columns[position].type;
    if (place == request.ids.size() || !is_same_when_equal(type)) return false;
    const auto is_it = [&](const Computed& key) {
      return key.value->is_column() && key.value->column == request.ids[place];
    };
    return std::ranges::any_of(grouping.keys, is_it) ||
           fixed_value(make_column(request.ids[place], type, ""), rows) != nullptr;
  });
}

void visit(Plan& plan) {
  for (Plan& input : plan.inputs) visit(input);
  const auto* grouping = std::get_if<AggregateStep>(&plan.step);
  if (grouping == nullptr || grouping->keys.empty() || !grouping->sets.empty() ||
      !has_one_row_each(*grouping, plan.inputs[0]))
    return;
  // A grouping makes 0 of -0.
  if (!std::ranges::all_of(grouping->keys,
                           [](const Computed& key) { return is_same_when_equal(key.value->type); }))
    return;
  ProjectStep values{grouping->keys};
  for (const AggregateStep::Call& call : grouping->calls)
    values.columns.push_back({call.column, of_one_row(call)});
  plan.step = std::move(values);
}

}  // namespace

void skip_groupings(Query& query, BindContext&) { visit(query.plan); }

}  // namespace tallystick
