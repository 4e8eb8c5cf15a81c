#pragma once

#include "aggregates/aggregate.h"

namespace tallystick {

// The definitions behind the table in aggregate.cpp.
Aggregate bind_count(const AggregateCall& call);
Aggregate bind_sum(const AggregateCall& call);
Aggregate bind_sum_with_overflow(const AggregateCall& call);
Aggregate bind_avg(const AggregateCall& call);
Aggregate bind_min(const AggregateCall& call);
Aggregate bind_max(const AggregateCall& call);
Aggregate bind_uniq_exact(const AggregateCall& call);

/// Wraps `inner` so that it sees no row with a NULL argument. With `null_if_empty`, a group that
/// had no other row gives NULL.
Aggregate skip_nulls(const Aggregate& inner, bool null_if_empty);

/// An Aggregate whose states are `States(arguments...)`.
template <typename States, typename... Arguments>
Aggregate aggregate_of(DataType result, bool takes_summaries, const Arguments&... arguments) {
  return {std::move(result), [=] { return std::make_unique<States>(arguments...); },
          takes_summaries};
}

}  // namespace tallystick
