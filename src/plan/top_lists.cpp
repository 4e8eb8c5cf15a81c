#include "plan/top_lists.h"

#include <algorithm>

#include "exec/bucket_counting.h"
#include "formats/file_source.h"
#include "plan/conditions.h"
#include "plan/rollups.h"
#include "storage/table_source.h"

namespace tallystick {
namespace {

constexpr std::uint64_t kLongestList = 1000;
constexpr double kFewestRows = 2e6;

bool is_cheap_again(const ExpressionPtr& value) { return !value->is_random && !is_costly(*value); }

bool is_cheap_again(const Plan& plan) {
  if (const auto* filter = std::get_if<FilterStep>(&plan.step))
    return is_cheap_again(filter->condition) && is_cheap_again(plan.inputs[0]);
  if (const auto* projection = std::get_if<ProjectStep>(&plan.step))
    return std::ranges::all_of(projection->columns,
                               [](const Computed& one) { return is_cheap_again(one.value); }) &&
           is_cheap_again(plan.inputs[0]);
  const auto* scan = std::get_if<ScanStep>(&plan.step);
  if (scan == nullptr) return false;
  const auto* table = dynamic_cast<const TableSource*>(scan->source.get());
  return (table != nullptr ? table->gives_stored_rows() : is_local_parquet(*scan->source)) &&
         scan->source->guess_rows() >= kFewestRows;
}

bool may_be_sifted(const AggregateStep& grouping) {
  const auto is_code = [](const Computed& key) { return key.value->type == code_type(); };
  // Codes are grouped in arrays, which is as fast.
  return grouping.sets.empty() && !grouping.merges_table &&
         !std::ranges::all_of(grouping.keys, is_code) &&
         std::ranges::all_of(grouping.keys,
                             [](const Computed& key) { return is_cheap_again(key.value); }) &&
         std::ranges::all_of(grouping.calls, [](const AggregateStep::Call& call) {
           return std::ranges::all_of(call.arguments,
                                      [](const ExpressionPtr& one) { return is_cheap_again(one); });
         });
}

bool counts_or_sums(const AggregateStep::Call& call) {
  const auto is_plain_number = [](const DataType& type) {
    return (type.is_integer() || type.is_float()) && type.physical() != Physical::kString;
  };
  if (!call.aggregate.takes_summaries || !is_plain_number(call.aggregate.result)) return false;
  return call.arguments.empty() ? function_of(call) == "count"
                                : function_of(call) == "sum" && call.arguments.size() == 1 &&
                                      is_plain_number(call.arguments[0]->type);
}

}  // namespace

std::optional<TopList> find_top_list(const Plan& plan, std::uint64_t count) {
  const auto* sort = std::get_if<SortStep>(&plan.step);
  if (sort == nullptr || count == 0 || count > kLongestList || !sort->keys[0].descending ||
      sort->keys[0].nulls_first)
    return std::nullopt;
  ExpressionPtr key = sort->keys[0].column;
  const Plan* below = plan.inputs.data();
  for (; const auto* projection = std::get_if<ProjectStep>(&below->step);
       below = below->inputs.data()) {
    key = written_out(key, values_of(projection->columns));
    if (!key) return std::nullopt;
  }
  const auto* grouping = std::get_if<AggregateStep>(&below->step);
  if (grouping == nullptr || !key->is_column()) return std::nullopt;
  const auto call = std::ranges::find_if(grouping->calls, [&](const AggregateStep::Call& one) {
    return one.column->column == key->column;
  });
  if (call == grouping->calls.end() || !counts_or_sums(*call) || !may_be_sifted(*grouping) ||
      !is_cheap_again(below->inputs[0]))
    return std::nullopt;
  return TopList{grouping, {static_cast<std::size_t>(call - grouping->calls.begin()), count}};
}

}  // namespace tallystick
