#include "aggregates/aggregate.h"

#include <algorithm>
#include <array>

#include "aggregates/library.h"
#include "base/text.h"

namespace tallystick {
namespace {

constexpr auto kDefinitions = std::to_array<AggregateDefinition>({
    {"count", 0, 1, bind_count, true, "The number of rows, or of values that are not NULL."},
    {"sum", 1, 1, bind_sum, false,
     "The exact total. An integer total that does not fit is an error."},
    {"sumWithOverflow", 1, 1, bind_sum_with_overflow, false,
     "The total in the argument's type, wrapping around."},
    {"avg", 1, 1, bind_avg, false, "The exact total divided by the count."},
    {"min", 1, 1, bind_min, false, "The least value. NaN only if there is no other."},
    {"max", 1, 1, bind_max, false, "The greatest value. NaN only if there is no other."},
    {"uniqExact", 1, 64, bind_uniq_exact, true, "The exact number of distinct values."},
    {"countDistinct", 1, 64, bind_uniq_exact, true,
     "What count(DISTINCT x) stands for: uniqExact."},
});

}  // namespace

void AggregateCall::refuse_argument(std::string_view wanted) const {
  fail(ErrorCode::kIllegalArgumentType, "{} needs {}, but its argument is {}.", name, wanted,
       arguments[0].name());
}

std::span<const AggregateDefinition> aggregate_definitions() { return kDefinitions; }

const AggregateDefinition* find_aggregate(std::string_view name) {
  const auto* found = std::ranges::find_if(kDefinitions, [&](const AggregateDefinition& candidate) {
    return equal_ignoring_case(candidate.name, name);
  });
  return found == kDefinitions.end() ? nullptr : found;
}

Aggregate bind_aggregate(const AggregateDefinition& definition, std::span<const DataType> arguments,
                         const Settings& settings) {
  check_argument_count(definition.name, arguments.size(), definition.fewest_arguments,
                       definition.most_arguments);
  AggregateCall call{definition.name, {}, settings};
  for (const DataType& type : arguments) {
    call.arguments.push_back(type.is_nothing() ? DataType(TypeId::kUInt8) : type.plain());
  }
  if (!definition.counts && std::ranges::any_of(arguments, &DataType::is_nothing)) {
    // No row ever gets through, so any aggregate of this physical type will do.
    Aggregate always_null = skip_nulls(bind_min(call), true);
    always_null.result = TypeId::kNothing;
    return always_null;
  }
  Aggregate aggregate = definition.bind(call);
  if (std::ranges::none_of(arguments, &DataType::nullable)) return aggregate;
  return skip_nulls(aggregate, !definition.counts);
}

}  // namespace tallystick
