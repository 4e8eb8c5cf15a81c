#include "plan/plan.h"

namespace tallystick {
namespace {

/// Adds a step's own columns, and returns whether those of its inputs pass too.
struct OwnColumns {
  std::set<ColumnId>& ids;

  template <typename Item>
  void add(const std::vector<Item>& items) const {
    for (const Item& item : items) {
      if (item.column) ids.insert(item.column->column);
    }
  }

  bool operator()(const ScanStep& scan) const {
    ids.insert(scan.request.ids.begin(), scan.request.ids.end());
    return false;
  }
  bool operator()(const ProjectStep& projection) const {
    add(projection.columns);
    return false;
  }
  bool operator()(const AggregateStep& aggregation) const {
    add(aggregation.keys);
    add(aggregation.calls);
    for (const ExpressionPtr& label : aggregation.labels) ids.insert(label->column);
    return false;
  }
  bool operator()(const UnionStep& all) const {
    add(all.outputs);
    return false;
  }
  bool operator()(const JoinStep& join) const {
    add(join.keys);
    return true;
  }
  bool operator()(const UnnestStep& unnest) const {
    add(unnest.arrays);
    return true;
  }
  bool operator()(const WindowStep& window) const {
    add(window.calls);
    return true;
  }
  bool operator()(const auto&) const { return true; }
};

void add_columns(const Plan& plan, std::set<ColumnId>& ids) {
  if (!std::visit(OwnColumns{ids}, plan.step)) return;
  for (const Plan& input : plan.inputs) add_columns(input, ids);
}

}  // namespace

std::set<ColumnId> Plan::columns() const {
  std::set<ColumnId> ids;
  add_columns(*this, ids);
  return ids;
}

}  // namespace tallystick
