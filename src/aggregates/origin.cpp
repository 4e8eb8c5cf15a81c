#include "aggregates/origin.h"

namespace tallystick {

using Maker = AggregateOrigin::Maker;

Aggregate with_origin(Aggregate aggregate, AggregateOrigin origin) {
  const bool is_known = origin.maker <= Maker::kSummed || origin.inner != nullptr;
  aggregate.origin =
      is_known ? std::make_shared<const AggregateOrigin>(std::move(origin)) : nullptr;
  return aggregate;
}

Aggregate bind_again(const AggregateOrigin& origin) {
  switch (origin.maker) {
    case Maker::kName:
      return bind_aggregate(origin.function, origin.types, *origin.settings);
    case Maker::kSummed:
      return bind_summed(origin.types[0], origin.has_exact, origin.types[1], origin.total);
    case Maker::kGivingStates:
      return giving_states(bind_again(*origin.inner), origin.sealing);
    case Maker::kMergingStates:
      return merging_states(bind_again(*origin.inner), origin.sealing);
    default:
      return over_distinct_rows(bind_again(*origin.inner));
  }
}

Aggregate over_distinct_rows(const Aggregate& aggregate) {
  return with_origin(*aggregate.over_distinct_rows,
                     {.maker = Maker::kDistinctRows, .inner = aggregate.origin});
}

}  // namespace tallystick
