#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <optional>
#include "aggregates/state_bytes.h"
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
  /// Adds state i of `other`, which comes from the same Aggregate, to group `targets[i]`, as rows
  /// that came later. Unless overridden, it goes through write() and read().
  virtual void merge(const AggregateStates& other, std::span<const GroupId> targets);

  virtual void write(std::size_t group, StateWriter& out) const = 0;
  /// Adds a written state to a group, as rows that came later.
  virtual void read(GroupId group, StateReader& in) = 0;
  /// The same for all of `state`.
  void load(GroupId group, std::string_view state);

  /// Overwrites `out` with the results of `count` groups. Strings hold as long as the states.
  /// Several threads may call it at once, for different groups.
  virtual void finish(std::size_t first, std::size_t count, Column& out) const = 0;
};

/// Takes at most a batch of flat elements, and the row that each came from.
using VisitElements = std::function<void(std::span<const Vector>, std::span<const std::uint32_t>)>;

/// Makes rows of the elements within flat arguments.
struct Unpacking {
  std::vector<DataType> types;
  std::function<void(std::span<const Vector>, const VisitElements&)> run;
};

struct AggregateOrigin;

/// An aggregate function, bound to the types of its arguments.
struct Aggregate {
  DataType result;
  std::function<std::unique_ptr<AggregateStates>()> make_states;
  bool takes_summaries = false;
  bool depends_on_order = false;
  /// If only the distinct rows of the arguments matter: what to apply to those.
  std::shared_ptr<const Aggregate> over_distinct_rows;
  /// If so, those are the distinct rows of what this finds in the arguments.
  std::optional<Unpacking> unpacking;
  /// If the result is the number of distinct texts in the state: reads up to how many there are.
  std::function<std::size_t(StateReader&)> open_set;
  /// Aggregates of one kind can read each other's states. It is part of a stored state's checksum.
  std::string state_kind;
  /// The arguments as they reach the state, without those that -If and -Array take away.
  std::vector<DataType> state_arguments;
  /// How another process can bind it again.
  std::shared_ptr<const AggregateOrigin> origin;
};

/// A function with its combinators and parameters, such as quantilesIf(0.5, 0.9).
struct AggregateName {
  std::string name;
  std::vector<Value> parameters;

  /// Throws unless `text` is a name, or a call with literals.
  [[nodiscard]] static AggregateName parse(std::string_view text);
  [[nodiscard]] std::string text() const;
};

/// Whether this is an aggregate function with any combinators, in any letter case.
[[nodiscard]] bool is_aggregate_name(std::string_view name);
[[nodiscard]] Aggregate bind_aggregate(const AggregateName& function,
                                       std::span<const DataType> arguments,
                                       const Settings& settings);
/// The aggregate whose states are the values of an AggregateFunction type.
[[nodiscard]] Aggregate bind_state(const DataType& state, const Settings& settings);

}  // namespace tallystick
