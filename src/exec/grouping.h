#pragma once

#include <string>
#include <vector>

#include "exec/aggregation.h"

namespace tallystick {

/// What a table of groups computes, and the kinds of batch that it takes. Each has the keys first.
struct Grouping {
  struct Call {
    Aggregate aggregate;
    std::string name;
  };
  struct Feed {
    std::size_t call;
    std::vector<std::size_t> arguments;
  };
  struct Input {
    std::vector<std::size_t> picks;  ///< Where its columns stand in the batches of the plan.
    std::vector<DataType> types;
    std::vector<Feed> feeds;
    /// If so, the picks after the keys are not yet the columns of `types`, but hold them.
    std::optional<Unpacking> unpacking;
  };

  /// Input 0 is the plan's rows. With `splits_distinct`, a call that needs only the distinct rows
  /// of its arguments has an input of its own, which must be given just those.
  Grouping(const AggregationPlan& plan, bool splits_distinct);

  /// One more input: groups that were set aside, with a string of state for each call.
  [[nodiscard]] std::size_t state_input() const { return inputs.size(); }
  [[nodiscard]] std::vector<DataType> types_of_input(std::size_t input) const;
  [[nodiscard]] std::vector<DataType> result_types() const;
  /// As AggregateStates::finish, with the name of the call in any error.
  void finish(std::size_t call, const AggregateStates& states, std::size_t first, std::size_t count,
              Column& out) const;

  std::vector<DataType> keys;
  std::vector<Call> calls;
  std::vector<Input> inputs;
};

/// Makes `out` the given columns of `batch`.
const Batch& pick(const Batch& batch, std::span<const std::size_t> columns, Batch& out);

}  // namespace tallystick
