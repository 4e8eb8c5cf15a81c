#pragma once

#include <optional>

#include "exec/pipeline.h"
#include "exec/row_order.h"
#include "exec/top_bound.h"

namespace tallystick {

/// Rows past a thread's share of memory go to disk as sorted runs. With a `limit`, the caller wants
/// only that many rows, and few more are held. It tightens `bound`, which may be null.
[[nodiscard]] std::shared_ptr<BlockingStage> make_sort(std::vector<DataType> types,
                                                       std::vector<SortColumn> keys,
                                                       std::optional<std::uint64_t> limit,
                                                       std::shared_ptr<TopBound> bound,
                                                       QueryContext& context);

}  // namespace tallystick
