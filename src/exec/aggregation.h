#pragma once

#include "exec/group_table.h"
#include "exec/pipeline.h"

namespace tallystick {

/// Each thread fills a table of its own, and the tables are merged at the end.
/// The result has the keys and then the calls.
[[nodiscard]] std::shared_ptr<BlockingStage> make_aggregation(Grouping grouping,
                                                              const Settings& settings);

}  // namespace tallystick
