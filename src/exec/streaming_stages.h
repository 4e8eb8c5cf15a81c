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

/// Gives every batch to two stages that end a pipeline, and passes it on for as long as it is
/// wanted.
[[nodiscard]] std::shared_ptr<Stage> make_side_branch(std::shared_ptr<Stage> first,
                                                      std::shared_ptr<Stage> last);

/// Passes all rows on.
[[nodiscard]] std::shared_ptr<Stage> make_passage();

/// The same, in order.
[[nodiscard]] std::shared_ptr<Stage> make_ordering();

/// The caller finishes the writer.
[[nodiscard]] std::shared_ptr<Stage> make_output(Writer& writer, bool is_totals);

}  // namespace tallystick
