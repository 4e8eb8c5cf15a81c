// Tells a sort how many of its rows a LIMIT will take, so that it keeps no others.

#include "plan/optimiser.h"

namespace tallystick {
namespace {

void limit_within(Plan& plan, std::optional<std::uint64_t> wanted) {
  if (auto* sort = std::get_if<SortStep>(&plan.step)) sort->limit = wanted;
  if (!std::holds_alternative<ProjectStep>(plan.step)) wanted.reset();
  if (const auto* limit = std::get_if<LimitStep>(&plan.step);
      limit != nullptr && limit->ties.empty() && limit->by.empty() &&
      limit->count < UINT64_MAX - limit->offset) {
    wanted = limit->offset + limit->count;
  }
  for (Plan& input : plan.inputs) limit_within(input, wanted);
}

}  // namespace

void limit_sorts(Query& query, BindContext&) { limit_within(query.plan, std::nullopt); }

}  // namespace tallystick
