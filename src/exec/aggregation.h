#pragma once

#include <string>
#include <vector>

#include <algorithm>
#include "aggregates/aggregate.h"
#include "exec/pipeline.h"

namespace tallystick {

/// A GROUP BY over the columns of a batch. Its result has the keys and then the calls.
struct AggregationPlan {
  struct Call {
    Aggregate aggregate;
    std::string name;
    std::vector<std::size_t> arguments;
  };

  [[nodiscard]] bool depends_on_order() const {
    return std::ranges::any_of(calls,
                               [](const Call& call) { return call.aggregate.depends_on_order; });
  }

  std::vector<DataType> input;
  std::vector<std::size_t> keys;
  std::vector<Call> calls;
};

/// Each thread groups by itself. Few groups are merged at the end; many are merged, and given out,
/// one hash partition at a time. `sharers` such stages are filled at once.
[[nodiscard]] std::shared_ptr<BlockingStage> make_aggregation(const AggregationPlan& plan,
                                                              QueryContext& context,
                                                              std::size_t sharers = 1);

/// For rows that come sorted by the first `sorted_keys` keys. A group is given out once its last
/// row has passed.
[[nodiscard]] std::shared_ptr<Stage> make_streaming_aggregation(const AggregationPlan& plan,
                                                                std::size_t sorted_keys,
                                                                QueryContext& context);

/// For rows of which no group has some in two splits. Each split is grouped by itself, and nothing
/// is merged. With `are_adjacent`, the rows are as AdjacentGroups needs them.
[[nodiscard]] std::shared_ptr<Stage> make_split_aggregation(const AggregationPlan& plan,
                                                            bool are_adjacent,
                                                            QueryContext& context);

struct GroupingSet {
  std::uint64_t absent;  ///< A bit for each key that it leaves out, which has its default value.
  std::vector<std::uint64_t> labels;  ///< Constants that follow the calls in its rows.
};

/// One grouping for each set.
[[nodiscard]] std::shared_ptr<BlockingStage> make_grouping_sets(const AggregationPlan& plan,
                                                                std::span<const GroupingSet> sets,
                                                                QueryContext& context);

}  // namespace tallystick
