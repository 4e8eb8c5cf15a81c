#pragma once

#include <cstdint>
#include <memory>

#include "exec/aggregation.h"

namespace tallystick {

/// Only the `count` groups with the greatest result of a call are wanted, and any that tie. The
/// call counts rows, or sums one column of integers or floats.
struct TopGroups {
  std::size_t call;
  std::uint64_t count;
};

/// A grouping that may leave out the others, and so needs no table of all groups.
///
/// It adds each row to the total of a bucket, by the hash of its keys. No group can have more than
/// its bucket. Once the first rows show that a few groups stand out, only the rows of the fullest
/// buckets are grouped. The result is proven if enough groups exceed all other buckets. If not, it
/// runs `input` again, which must give the same rows: for the buckets that are the fullest in the
/// end, and if that fails too, for all.
[[nodiscard]] std::shared_ptr<BlockingStage> make_top_aggregation(const AggregationPlan& plan,
                                                                  TopGroups top, Pipeline input,
                                                                  QueryContext& context);

}  // namespace tallystick
