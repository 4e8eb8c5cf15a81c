#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/numbers.h"
#include "base/settings.h"
#include "column/column.h"

namespace tallystick {

using GroupId = std::uint32_t;

/// All that count, sum, avg, min and max need to know about some numbers that are not NULL.
struct Summary {
  Int128 sum;  ///< Exact, in units of two to the power of `exponent`, which is 0 for integers.
  std::int64_t least;  ///< As to_order_key gives them.
  std::int64_t greatest;
  std::uint32_t count;
  int exponent;
};

/// The states of one aggregate call, one for each group. It knows nothing of keys, and belongs to
/// one thread until it is read. However the rows are split and merged, the result is the same.
class AggregateStates {
 public:
  virtual ~AggregateStates() = default;

  /// Adds empty states until there are `group_count`.
  virtual void resize(std::size_t group_count) = 0;
  /// Adds each row of the flat vectors `arguments` to its group.
  virtual void update(std::span<const Vector> arguments, std::span<const GroupId> groups) = 0;
  /// Adds rows by their summaries. Only for an Aggregate that `takes_summaries`.
  virtual void absorb(std::span<const Summary> /*summaries*/, std::span<const GroupId> /*groups*/) {
    broken_invariant();
  }
  /// Adds state i of `other`, which comes from the same Aggregate, to group `targets[i]`.
  virtual void merge(const AggregateStates& other, std::span<const GroupId> targets) = 0;
  /// Overwrites `out` with the results of `count` groups. Strings hold as long as the states.
  virtual void finish(std::size_t first, std::size_t count, Column& out) const = 0;
};

/// An aggregate function, bound to the types of its arguments.
struct Aggregate {
  DataType result;
  std::function<std::unique_ptr<AggregateStates>()> make_states;
  bool takes_summaries = false;
};

/// What a definition binds itself to. The types are plain: rows with a NULL never reach it.
struct AggregateCall {
  std::string_view name;
  std::vector<DataType> arguments;
  const Settings& settings;

  [[noreturn]] void refuse_argument(std::string_view wanted) const;
};

struct AggregateDefinition {
  std::string_view name;
  std::size_t fewest_arguments;
  std::size_t most_arguments;
  Aggregate (*bind)(const AggregateCall&);
  /// Whether a group of only NULLs gives 0, where others give NULL.
  bool counts;
  std::string_view description;
};

[[nodiscard]] std::span<const AggregateDefinition> aggregate_definitions();
/// In any letter case. Null if there is none.
[[nodiscard]] const AggregateDefinition* find_aggregate(std::string_view name);

[[nodiscard]] Aggregate bind_aggregate(const AggregateDefinition& definition,
                                       std::span<const DataType> arguments,
                                       const Settings& settings);

}  // namespace tallystick
