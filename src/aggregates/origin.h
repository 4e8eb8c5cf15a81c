#pragma once

#include <memory>
#include <vector>

#include "aggregates/combinators.h"
#include "aggregates/summed_column.h"

namespace tallystick {

/// What an Aggregate was bound from. Its code cannot go to another process, but this can.
struct AggregateOrigin {
  enum class Maker : std::uint8_t { kName, kSummed, kGivingStates, kMergingStates, kDistinctRows };

  Maker maker = Maker::kName;
  AggregateName function;
  std::vector<DataType> types;  ///< The arguments, and for a summed column then the result.
  const Settings* settings = nullptr;
  std::shared_ptr<const AggregateOrigin> inner;
  bool has_exact = false;
  Total total = Total::kChecked;
  Sealing sealing = Sealing::kSealed;
};

[[nodiscard]] Aggregate with_origin(Aggregate aggregate, AggregateOrigin origin);
[[nodiscard]] Aggregate bind_again(const AggregateOrigin& origin);
/// Its `over_distinct_rows`, which it must have, with an origin.
[[nodiscard]] Aggregate over_distinct_rows(const Aggregate& aggregate);

}  // namespace tallystick
