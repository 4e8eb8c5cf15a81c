#pragma once

#include <memory>
#include <vector>

#include "exec/pipeline.h"

namespace tallystick {

/// Whether rows of these types are some keys and then an integer with many possible values.
[[nodiscard]] bool ends_with_large_number(std::span<const DataType> types);

/// Gives the distinct ones of such rows. While the keys make few groups, a row is one word: its
/// group, and its number scrambled, less the bits that choose its bin. If the groups or the words
/// become too many, all rows go to `plain`, which must do the same job.
[[nodiscard]] std::shared_ptr<BlockingStage> make_distinct_numbers(
    const std::vector<DataType>& types, std::shared_ptr<BlockingStage> plain, QueryContext& context,
    std::size_t sharers);

}  // namespace tallystick
