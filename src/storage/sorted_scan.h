#pragma once

#include <memory>
#include "base/query_context.h"
#include "catalog/table.h"
#include "formats/source.h"

namespace tallystick {

/// The rows of each partition by the sort key. Of a Replacing or Collapsing table, only those that
/// RowChoice keeps. Each split is a range of keys, which is sorted in memory.
[[nodiscard]] std::unique_ptr<Scan> make_sorted_scan(const Table& table, const ScanRequest& request,
                                                     bool is_oldest, QueryContext& context);

}  // namespace tallystick
