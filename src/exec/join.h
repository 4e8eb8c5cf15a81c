#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "exec/pipeline.h"
#include "exec/streaming_stages.h"

namespace tallystick {

/// Which of the right rows that match a left row make a pair with it.
enum class JoinMatches : std::uint8_t {
  kAll,
  kFirst,
  kFirstOnce,  ///< The first, unless another left row has taken it.
  kNone,
  kNearest,  ///< By the column after the keys. See JoinPlan::Nearest.
};

/// A hash join. The right rows are held in a table, and the left ones pass by. The batches of both
/// sides have the keys first. A NULL key matches nothing.
struct JoinPlan {
  struct Side {
    std::vector<DataType> types;
    ColumnLayout layout;  ///< What `condition` calls the columns.
    bool keeps_unmatched = false;
  };
  /// A column of the left row, or without one of the right row, or else the type's default.
  struct Output {
    DataType type;
    std::optional<std::size_t> left;
    std::optional<std::size_t> right;
  };
  /// Where the right value must lie, seen from the left one.
  struct Nearest {
    bool is_below = true;
    bool may_equal = true;
  };

  Side left;
  Side right;
  std::size_t key_count = 0;
  ExpressionPtr condition;  ///< What a pair must meet beside equal keys. May be null.
  JoinMatches matches = JoinMatches::kAll;
  Nearest nearest;
  std::vector<Output> outputs;
};

/// If the right rows do not fit its share of memory, both sides go to hash partitions, which are
/// joined one by one.
struct JoinStages {
  std::shared_ptr<Stage> build;  ///< Ends the pipeline of the right rows, which runs first.
  std::shared_ptr<Stage> probe;
  /// The rows that can be given only after all left rows have passed.
  std::function<std::unique_ptr<Scan>()> rest;
};

[[nodiscard]] JoinStages make_join(JoinPlan plan, QueryContext& context);

}  // namespace tallystick
