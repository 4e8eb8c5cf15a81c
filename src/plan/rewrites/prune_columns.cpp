// Drops the columns that no later step uses, so that they are neither read nor computed.

#include <set>

#include "plan/optimiser.h"

namespace tallystick {
namespace {

/// Takes the columns that are wanted of a step, and leaves those that it wants of its input.
struct Pruner {
  std::set<ColumnId> wanted;

  void want(const ExpressionPtr& value) {
    for_each_column(*value, [&](const Expression& column) { wanted.insert(column.column); });
  }
  void want(std::span<const AggregateStep::Call> calls) {
    for (const AggregateStep::Call& call : calls) {
      for (const ExpressionPtr& argument : call.arguments) want(argument);
    }
  }

  void want(const JoinStep::Key& key) {
    want(key.left);
    want(key.right);
  }

  template <typename Item>
  void drop_unwanted(std::vector<Item>& items) {
    std::erase_if(items, [&](const Item& item) { return !wanted.contains(item.column->column); });
    wanted.clear();
  }

  void operator()(ScanStep& scan) const {
    ScanRequest request{{}, {}, scan.request.filter};
    for (std::size_t i = 0; i < scan.request.ids.size(); ++i) {
      if (!wanted.contains(scan.request.ids[i])) continue;
      request.columns.push_back(scan.request.columns[i]);
      request.ids.push_back(scan.request.ids[i]);
    }
    scan.request = std::move(request);
  }
  void operator()(const FilterStep& filter) { want(filter.condition); }

  void operator()(const JoinStep& join) {
    for (const JoinStep::Key& key : join.keys) want(key);
    if (join.nearest_of) want(*join.nearest_of);
    for (const ExpressionPtr& condition : join.conditions) want(condition);
  }

  void operator()(const UnnestStep& unnest) {
    for (const Computed& array : unnest.arrays) want(array.value);
  }

  void operator()(WindowStep& window) {
    std::erase_if(window.calls,
                  [&](const auto& call) { return !wanted.contains(call.column->column); });
    if (!window.calls.empty())
      window.for_each_value([this](const ExpressionPtr& value) { want(value); });
  }

  void operator()(UnionStep& all) {
    drop_unwanted(all.outputs);
    for (const UnionStep::Output& output : all.outputs) {
      for (const ExpressionPtr& value : output.values) want(value);
    }
  }
  void operator()(ProjectStep& projection) {
    drop_unwanted(projection.columns);
    for (const Computed& computed : projection.columns) want(computed.value);
  }
  void operator()(AggregateStep& aggregation) {
    drop_unwanted(aggregation.calls);
    for (const Computed& key : aggregation.keys) want(key.value);
    want(aggregation.calls);
  }

  void operator()(const TotalsStep& totals) { want(totals.calls); }
  void operator()(const SortStep& sort) {
    for (const SortStep::Key& key : sort.keys) want(key.column);
  }
  void operator()(const LimitStep& limit) {
    for (const ExpressionPtr& column : limit.by) want(column);
  }
};

void prune(Plan& plan, Pruner pruner) {
  plan.wanted = pruner.wanted;
  std::visit(pruner, plan.step);
  for (Plan& input : plan.inputs) {
    Pruner own;
    for (const ColumnId column : input.columns()) {
      if (pruner.wanted.contains(column)) own.wanted.insert(column);
    }
    prune(input, std::move(own));
  }
}

}  // namespace

void prune_columns(Query& query, const Settings&) {
  Pruner pruner;
  for (const ExpressionPtr& column : query.columns) pruner.want(column);
  prune(query.plan, std::move(pruner));
}

}  // namespace tallystick
