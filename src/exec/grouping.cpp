#include "exec/grouping.h"

#include <algorithm>
#include "base/text.h"

namespace tallystick {
namespace {

/// A row that is set aside names its input in one byte. Further calls keep sets in their states.
constexpr std::size_t kMostInputs = 200;

std::size_t position_in(Grouping::Input& input, std::size_t column, const AggregationPlan& plan) {
  const std::size_t position = std::ranges::find(input.picks, column) - input.picks.begin();
  if (position == input.picks.size()) {
    input.picks.push_back(column);
    input.types.push_back(plan.input[column]);
  }
  return position;
}

}  // namespace

Grouping::Grouping(const AggregationPlan& plan, bool splits_distinct) {
  for (const std::size_t key : plan.keys) keys.push_back(plan.input[key]);
  const Input only_keys{plan.keys, keys, {}};
  inputs.push_back(only_keys);
  for (const AggregationPlan::Call& call : plan.calls) {
    const bool is_split =
        splits_distinct && call.aggregate.over_distinct_rows && inputs.size() < kMostInputs;
    Input& input = is_split ? inputs.emplace_back(only_keys) : inputs[0];
    Feed feed{calls.size(), {}};
    if (is_split && call.aggregate.unpacking) {
      input.unpacking = call.aggregate.unpacking;
      input.picks.insert(input.picks.end(), call.arguments.begin(), call.arguments.end());
      for (const DataType& type : call.aggregate.unpacking->types) {
        feed.arguments.push_back(input.types.size());
        input.types.push_back(type);
      }
    } else {
      for (const std::size_t column : call.arguments)
        feed.arguments.push_back(position_in(input, column, plan));
    }
    input.feeds.push_back(std::move(feed));
    calls.push_back({is_split ? *call.aggregate.over_distinct_rows : call.aggregate, call.name});
  }
}

std::vector<DataType> Grouping::types_of_input(std::size_t input) const {
  if (input != state_input()) return inputs[input].types;
  std::vector<DataType> types = keys;
  types.resize(keys.size() + calls.size(), TypeId::kString);
  return types;
}

std::vector<DataType> Grouping::result_types() const {
  std::vector<DataType> types = keys;
  for (const Call& call : calls) types.push_back(call.aggregate.result);
  return types;
}

const Batch& pick(const Batch& batch, std::span<const std::size_t> columns, Batch& out) {
  out.rows = batch.rows;
  out.columns.clear();
  for (const std::size_t column : columns) out.columns.push_back(batch.columns[column]);
  return out;
}

void Grouping::finish(std::size_t call, const AggregateStates& states, std::size_t first,
                      std::size_t count, Column& out) const {
  try {
    states.finish(first, count, out);
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", printable(calls[call].name), error.what());
  }
}

}  // namespace tallystick
