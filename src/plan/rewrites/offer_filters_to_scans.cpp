// Tells a scan the conditions that its rows will meet next, so that it can skip files and row
// groups. The filters stay where they are.

#include "plan/conditions.h"
#include "plan/optimiser.h"

namespace tallystick {
namespace {

void offer(Plan& plan, std::vector<ExpressionPtr> conjuncts, const Settings& settings) {
  // They are only a hint.
  constexpr std::size_t kMostParts = 100'000;
  if (auto* scan = std::get_if<ScanStep>(&plan.step)) {
    std::size_t parts = 0;
    std::erase_if(conjuncts, [&](const ExpressionPtr& one) {
      return (parts += one->size) > kMostParts || one->depth > 1000;
    });
    scan->request.filter = conjunction(std::move(conjuncts), settings);
    return;
  }
  if (const auto* filter = std::get_if<FilterStep>(&plan.step)) {
    add_conjuncts(filter->condition, conjuncts);
  } else if (const auto* projection = std::get_if<ProjectStep>(&plan.step)) {
    const ColumnValues values = values_of(projection->columns);
    for (ExpressionPtr& conjunct : conjuncts) conjunct = written_out(conjunct, values);
    std::erase(conjuncts, nullptr);
  } else {
    conjuncts.clear();
  }
  for (Plan& input : plan.inputs) offer(input, conjuncts, settings);
}

}  // namespace

void offer_filters_to_scans(Query& query, BindContext& context) {
  offer(query.plan, {}, context.settings());
}

}  // namespace tallystick
