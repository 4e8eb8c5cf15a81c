#pragma once

#include <optional>

#include "exec/pipeline.h"
#include "exec/row_order.h"

namespace tallystick {

/// With a `limit`, only that many rows come out, and few more are held.
[[nodiscard]] std::shared_ptr<BlockingStage> make_sort(std::vector<DataType> types,
                                                       std::vector<SortColumn> keys,
                                                       std::optional<std::uint64_t> limit);

}  // namespace tallystick
