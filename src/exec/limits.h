#pragma once

#include "exec/pipeline.h"
#include "exec/row_order.h"

namespace tallystick {

/// Passes `count` rows after the first `offset`, and then those that equal the last in `ties`.
/// With `drains`, the stages before it still see all their rows.
[[nodiscard]] std::shared_ptr<Stage> make_limit(std::uint64_t offset, std::uint64_t count,
                                                std::vector<SortColumn> ties, bool drains);

/// The same, without ties, for each distinct value of the columns `keys`, which have `types`.
[[nodiscard]] std::shared_ptr<Stage> make_limit_by(std::uint64_t offset, std::uint64_t count,
                                                   std::vector<std::size_t> keys,
                                                   std::vector<DataType> types);

}  // namespace tallystick
