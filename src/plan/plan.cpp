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

struct OwnValues {
  const std::function<void(ExpressionPtr&)>& visit;

  void each(std::vector<ExpressionPtr>& values) const {
    std::ranges::for_each(values, std::cref(visit));
  }
  void each(std::vector<Computed>& columns) const {
    std::ranges::for_each(columns, std::cref(visit), &Computed::value);
  }
  void each(std::vector<AggregateStep::Call>& calls) const {
    for (AggregateStep::Call& call : calls) each(call.arguments);
  }
  void each(JoinStep::Key& key) const {
    visit(key.left);
    visit(key.right);
  }

  void operator()(FilterStep& filter) const { visit(filter.condition); }
  void operator()(ProjectStep& projection) const { each(projection.columns); }
  void operator()(AggregateStep& aggregation) const {
    each(aggregation.keys);
    each(aggregation.calls);
  }
  void operator()(TotalsStep& totals) const { each(totals.calls); }
  void operator()(JoinStep& join) const {
    for (JoinStep::Key& key : join.keys) each(key);
    if (join.nearest_of) each(*join.nearest_of);
    each(join.conditions);
  }
  void operator()(UnnestStep& unnest) const { each(unnest.arrays); }
  void operator()(WindowStep& window) const {
    if (!window.calls.empty()) window.for_each_value(std::cref(visit));
  }
  void operator()(UnionStep& all) const {
    for (UnionStep::Output& output : all.outputs) each(output.values);
  }
  void operator()(SortStep& sort) const {
    std::ranges::for_each(sort.keys, std::cref(visit), &SortStep::Key::column);
  }
  void operator()(LimitStep& limit) const { each(limit.by); }
  void operator()(FillStep& fill) const {
    visit(fill.key.column);
    each(fill.groups);
    each(fill.interpolated);
  }
  void operator()(ScanStep&) const {}
};

void add_columns(const Plan& plan, std::set<ColumnId>& ids) {
  if (!std::visit(OwnColumns{ids}, plan.step)) return;
  for (const Plan& input : plan.inputs) add_columns(input, ids);
}

}  // namespace

void Plan::for_each_value(const std::function<void(ExpressionPtr&)>& visit) {
  std::visit(OwnValues{visit}, step);
}

std::set<ColumnId> Plan::columns() const {
  std::set<ColumnId> ids;
  add_columns(*this, ids);
  return ids;
}

}  // namespace tallystick
