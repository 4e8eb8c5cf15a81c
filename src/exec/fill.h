#pragma once

#include "exec/pipeline.h"
#include "exec/streaming_stages.h"

namespace tallystick {

/// WITH FILL: adds the rows that one sorted column lacks.
struct FillPlan {
  std::vector<DataType> types;
  ColumnLayout layout;
  std::size_t key = 0;
  std::vector<std::size_t>
      groups;  ///< The columns that are sorted by first. Each value of theirs is filled by itself.
  bool descending = false;
  bool nulls_first = false;
  Value from;          ///< NULL for that of the first row.
  Value to;            ///< Not itself added. NULL for that of the last row.
  ExpressionPtr next;  ///< Of the key, from the key before.
  /// Of some other columns, from the row before. The rest get their defaults.
  std::vector<std::pair<std::size_t, ExpressionPtr>> interpolated;
};

[[nodiscard]] std::shared_ptr<Stage> make_fill(FillPlan plan);

}  // namespace tallystick
