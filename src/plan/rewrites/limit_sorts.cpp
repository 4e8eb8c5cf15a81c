// Tells a sort how many of its rows a LIMIT will take, so that it keeps no others, and lets a
// scan below it skip the rows that cannot be among them.

#include "plan/conditions.h"
#include "plan/optimiser.h"

namespace tallystick {
namespace {

void offer_bound(SortStep& sort, Plan& plan, const ExpressionPtr& key, const Settings& settings) {
  if (!key) return;
  if (const auto* projection = std::get_if<ProjectStep>(&plan.step)) {
    offer_bound(sort, plan.inputs[0], written_out(key, values_of(projection->columns)), settings);
  } else if (std::holds_alternative<FilterStep>(plan.step)) {
    offer_bound(sort, plan.inputs[0], key, settings);
  } else if (auto* scan = std::get_if<ScanStep>(&plan.step); scan != nullptr && key->is_column()) {
    sort.bound = std::make_shared<TopBound>();
    const ExpressionPtr within =
        within_bound(key, {0, sort.keys[0].descending, sort.keys[0].nulls_first}, sort.bound);
    ExpressionPtr& filter = scan->request.filter;
    filter = filter ? conjunction({filter, within}, settings) : within;
  }
}

void limit_within(Plan& plan, std::optional<std::uint64_t> wanted, const Settings& settings) {
  constexpr std::uint64_t kMostBounded = 1000;
  if (auto* sort = std::get_if<SortStep>(&plan.step)) {
    sort->limit = wanted;
    if (wanted && *wanted <= kMostBounded && settings.use_statistics_pruning)
      offer_bound(*sort, plan.inputs[0], sort->keys[0].column, settings);
  }
  if (!std::holds_alternative<ProjectStep>(plan.step)) wanted.reset();
  if (const auto* limit = std::get_if<LimitStep>(&plan.step);
      limit != nullptr && limit->ties.empty() && limit->by.empty() &&
      limit->count < UINT64_MAX - limit->offset) {
    wanted = limit->offset + limit->count;
  }
  for (Plan& input : plan.inputs) limit_within(input, wanted, settings);
}

}  // namespace

void limit_sorts(Query& query, BindContext& context) {
  limit_within(query.plan, std::nullopt, context.settings());
}

}  // namespace tallystick
