// Drops the columns that no later step uses, so that they are neither read nor computed.

#include "plan/optimiser.h"

namespace tallystick {
namespace {

/// Takes what is not wanted out of a step.
struct Pruner {
  const std::set<ColumnId>& wanted;

  template <typename Item>
  void drop_unwanted(std::vector<Item>& items) const {
    std::erase_if(items, [&](const Item& item) { return !wanted.contains(item.column->column); });
  }

  // Each returns whether the columns of its inputs pass through it.

  bool operator()(ScanStep& scan) const {
    ScanRequest request{{}, {}, scan.request.filter};
    for (std::size_t i = 0; i < scan.request.ids.size(); ++i) {
      if (!wanted.contains(scan.request.ids[i])) continue;
      request.columns.push_back(scan.request.columns[i]);
      request.ids.push_back(scan.request.ids[i]);
    }
    scan.request = std::move(request);
    return false;
  }
  bool operator()(WindowStep& window) const {
    drop_unwanted(window.calls);
    return true;
  }
  bool operator()(UnionStep& all) const {
    drop_unwanted(all.outputs);
    return false;
  }
  bool operator()(ProjectStep& projection) const {
    drop_unwanted(projection.columns);
    return false;
  }
  bool operator()(AggregateStep& aggregation) const {
    drop_unwanted(aggregation.calls);
    return false;
  }
  bool operator()(const auto&) const { return true; }
};

void want(const Expression& value, std::set<ColumnId>& wanted) {
  for_each_column(value, [&](const Expression& column) { wanted.insert(column.column); });
}

void prune(Plan& plan, std::set<ColumnId> wanted) {
  plan.wanted = wanted;
  if (!std::visit(Pruner{wanted}, plan.step)) wanted.clear();
  plan.for_each_value([&](const ExpressionPtr& value) { want(*value, wanted); });
  for (Plan& input : plan.inputs) {
    std::set<ColumnId> own = input.columns();
    std::erase_if(own, [&](ColumnId column) { return !wanted.contains(column); });
    prune(input, std::move(own));
  }
}

}  // namespace

void prune_columns(Query& query, BindContext&) {
  std::set<ColumnId> wanted;
  for (const ExpressionPtr& column : query.columns) want(*column, wanted);
  prune(query.plan, std::move(wanted));
}

}  // namespace tallystick
