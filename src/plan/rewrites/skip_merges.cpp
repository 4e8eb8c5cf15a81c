// Leaves out the merge of a Summing or Aggregating table where the query merges the same columns
// again.

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include "aggregates/summed_column.h"
#include "base/text.h"
#include "plan/conditions.h"
#include "plan/optimiser.h"
#include "plan/rollups.h"

namespace tallystick {
namespace {

/// The call over the rows that `merge` takes, if it gives the same there.
std::optional<AggregateStep::Call> over_unmerged(AggregateStep::Call call,
                                                 const AggregateStep& merge,
                                                 const ColumnValues& keys) {
  if (call.arguments.empty() || call.aggregate.depends_on_order) return std::nullopt;
  const std::string function = function_of(call);
  const ExpressionPtr argument = call.arguments[0];
  if (call.arguments.size() == 1 &&
      (function == "min" || function == "max" || function == "uniq" || function == "uniqexact")) {
    call.arguments[0] = written_out(argument, keys);
    if (call.arguments[0]) return call;
  }
  const auto inner = std::ranges::find_if(merge.calls, [&](const auto& one) {
    return argument->is_column() && one.column->column == argument->column;
  });
  if (inner == merge.calls.end()) return std::nullopt;
  const bool merges_states = argument->type.is_state() &&
                             (function.ends_with("merge") || function.ends_with("mergestate"));
  const bool is_idempotent = function == "min" || function == "max" || function == "groupbitand" ||
                             function == "groupbitor";
  if (!merges_states && (function != function_of(*inner) || (function != "sum" && !is_idempotent)))
    return std::nullopt;
  call.arguments = inner->arguments;
  if (function == "sum")
    call.aggregate = bind_summed(argument->type, call.arguments.size() > 1, call.aggregate.result,
                                 Total::kChecked);
  return call;
}

void visit(Plan& plan) {
  for (Plan& input : plan.inputs) visit(input);
  auto* grouping = std::get_if<AggregateStep>(&plan.step);
  const auto* merge =
      grouping != nullptr ? std::get_if<AggregateStep>(&plan.inputs[0].step) : nullptr;
  if (merge == nullptr || !merge->merges_table) return;
  const ColumnValues keys = values_of(merge->keys);
  AggregateStep direct = *grouping;
  for (Computed& key : direct.keys) {
    key.value = written_out(key.value, keys);
    if (!key.value) return;
  }
  for (AggregateStep::Call& call : direct.calls) {
    const std::optional<AggregateStep::Call> same = over_unmerged(call, *merge, keys);
    if (!same) return;
    call = *same;
  }
  *grouping = std::move(direct);
  plan.inputs[0].drop_step();
}

}  // namespace

void skip_merges(Query& query, BindContext&) { visit(query.plan); }

}  // namespace tallystick
