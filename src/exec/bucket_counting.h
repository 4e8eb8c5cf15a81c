#pragma once

#include <functional>
#include <memory>
#include "exec/aggregation.h"

namespace tallystick {

/// That of numbers that were given out from 0 on, as to the strings of a table.
[[nodiscard]] DataType code_type();

/// Whether it only counts rows, by one or two keys that are codes.
[[nodiscard]] bool counts_codes(const AggregationPlan& plan);

/// For such a plan. Where one key has many codes, a table of groups would miss the cache for most
/// rows. So it puts the low half of that key in a bucket for all the rest, and counts each bucket
/// in a small array. One key of up to a million codes is counted in one array. If none of that
/// suits the keys or the memory, all rows go to the grouping that `make_plain` gives.
[[nodiscard]] std::shared_ptr<BlockingStage> make_bucket_counting(
    const AggregationPlan& plan, QueryContext& context, std::size_t sharers,
    const std::function<std::shared_ptr<BlockingStage>(const AggregationPlan&)>& make_plain);

}  // namespace tallystick
