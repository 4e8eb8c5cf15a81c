// Drops the ORDER BY of a subquery whose order cannot show in the result.

#include "plan/optimiser.h"

namespace tallystick {
namespace {

/// Whether the order of a step's input matters.
struct Judge {
  bool matters;  ///< That of its own rows.

  bool operator()(const SortStep&) const { return false; }
  bool operator()(const AggregateStep& aggregation) const {
    return (matters && !aggregation.keys.empty()) ||
           std::ranges::any_of(aggregation.calls,
                               [](const auto& call) { return call.aggregate.depends_on_order; });
  }
  bool operator()(const JoinStep& join) const {
    return matters || join.matches != JoinMatches::kAll;
  }
  bool operator()(const FilterStep&) const { return matters; }
  bool operator()(const ProjectStep&) const { return matters; }
  bool operator()(const UnnestStep&) const { return matters; }
  bool operator()(const UnionStep&) const { return matters; }
  bool operator()(const auto&) const { return true; }
};

void visit(Plan& plan, bool matters) {
  while (!matters && std::holds_alternative<SortStep>(plan.step)) plan.drop_step();
  for (Plan& input : plan.inputs) visit(input, std::visit(Judge{matters}, plan.step));
}

}  // namespace

void drop_sorts(Query& query, BindContext&) { visit(query.plan, true); }

}  // namespace tallystick
