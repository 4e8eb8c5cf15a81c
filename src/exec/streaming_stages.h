#pragma once

#include "exec/pipeline.h"
#include "formats/format.h"

namespace tallystick {

/// The columns of a batch, in order.
using ColumnLayout = std::vector<ColumnId>;

/// Passes on the columns `kept` of the rows where the UInt8 `condition` is true.
[[nodiscard]] std::shared_ptr<Stage> make_filter(ExpressionPtr condition, ColumnLayout input,
                                                 const ColumnLayout& kept);

[[nodiscard]] std::shared_ptr<Stage> make_projection(std::vector<ExpressionPtr> values,
                                                     ColumnLayout input);

[[nodiscard]] std::shared_ptr<Stage> make_limit(std::uint64_t offset, std::uint64_t count);

/// The caller finishes the writer.
[[nodiscard]] std::shared_ptr<Stage> make_output(Writer& writer);

}  // namespace tallystick
