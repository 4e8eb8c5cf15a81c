// Swaps the sides of a join if that makes it hold far fewer rows. Sizes are rough guesses.

#include <algorithm>
#include <numeric>

#include "plan/conditions.h"
#include "plan/optimiser.h"

namespace tallystick {
namespace {

/// A table of up to this many rows is cheap, and the left rows keep their order.
constexpr double kFewRows = 100'000;

double guess_from(const Plan& plan, std::span<const double> inputs) {
  if (const auto* scan = std::get_if<ScanStep>(&plan.step)) return scan->source->guess_rows();
  if (const auto* limit = std::get_if<LimitStep>(&plan.step); limit != nullptr && limit->by.empty())
    return std::min(inputs[0], static_cast<double>(limit->count));
  if (const auto* aggregation = std::get_if<AggregateStep>(&plan.step))
    return aggregation->keys.empty() ? 1 : inputs[0] / 10;
  if (std::holds_alternative<FilterStep>(plan.step)) return inputs[0] / 2;
  if (const auto* join = std::get_if<JoinStep>(&plan.step)) {
    if (join->matches != JoinMatches::kAll) return inputs[0];

    return join->keys.empty() ? inputs[0] * inputs[1] : std::max(inputs[0], inputs[1]);
  }
  return std::accumulate(inputs.begin(), inputs.end(), 0.0);
}

/// Returns a guess at the rows of `plan`.
double visit(Plan& plan) {
  std::vector<double> inputs;
  for (Plan& input : plan.inputs) inputs.push_back(visit(input));
  const auto* join = std::get_if<JoinStep>(&plan.step);
  if (join != nullptr && join->matches == JoinMatches::kAll &&
      inputs[1] > std::max(kFewRows, 2 * inputs[0]))
    swap_sides(plan);
  return guess_from(plan, inputs);
}

}  // namespace

double guess_rows(const Plan& plan) {
  std::vector<double> inputs;
  for (const Plan& input : plan.inputs) inputs.push_back(guess_rows(input));
  return guess_from(plan, inputs);
}

void hold_smaller_sides(Query& query, BindContext&) { visit(query.plan); }

}  // namespace tallystick
