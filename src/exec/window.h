#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "aggregates/aggregate.h"
#include "exec/pipeline.h"
#include "exec/row_order.h"

namespace tallystick {

/// The rows that a window function sees from one row.
struct Frame {
  bool is_range = true;  ///< Offsets are in values of the one sort key, and 0 takes in all peers.
  /// From the row, negative before it. Nothing is the partition's end.
  std::optional<long double> start;
  std::optional<long double> end = 0;
};

struct WindowFunction {
  enum class Kind : std::uint8_t {
    kAggregate,
    kRowNumber,
    kRank,
    kDenseRank,
    kPercentRank,
    kCumulativeShare,
    kTile,  ///< Of the number of tiles.
    // Of a value, an Int64 and a default:
    kLag,
    kLead,
    kNth,
  };

  Kind kind = Kind::kAggregate;
  DataType result;
  Frame frame;
  Aggregate aggregate;
};

/// Window functions with one partitioning and order. The batches have the partition's keys first.
/// The result has the columns `kept`, and then the calls.
struct WindowPlan {
  struct Call {
    WindowFunction function;
    std::vector<std::size_t> arguments;
  };

  std::vector<DataType> input;
  std::size_t key_count = 0;
  std::vector<SortColumn> order;
  std::vector<std::size_t> kept;
  std::vector<Call> calls;
};

/// Rows go to hash partitions, which may spill, and which threads then sort and compute one by one.
/// So the rows of one window partition must fit in memory.
[[nodiscard]] std::shared_ptr<BlockingStage> make_window(WindowPlan plan, QueryContext& context);

}  // namespace tallystick
