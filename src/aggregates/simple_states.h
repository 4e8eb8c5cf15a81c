#pragma once

#include "aggregates/library.h"
#include "base/budget_containers.h"

namespace tallystick {

/// The states of an aggregate that keeps one struct a group. `Logic` has:
///
///   State                      empty when it is made
///   take(arguments)            prepares the rows of a batch
///   add(state, row)
///   write(state, out)
///   read(state, in)            adds to the state, as rows that came later
///   finish(state, column)      adds one row
///
/// write() and finish() may tidy the state, but change nothing else.
template <typename Logic>
class SimpleStates final : public AggregateStates {
 public:
  template <typename... Arguments>
  explicit SimpleStates(const Arguments&... arguments) : logic_{arguments...} {}

  void resize(std::size_t group_count) override { states_.resize(group_count); }

  void update(std::span<const Vector> arguments, std::span<const GroupId> groups) override {
    logic_.take(arguments);
    for (std::size_t row = 0; row < groups.size(); ++row) logic_.add(states_[groups[row]], row);
  }

  void write(std::size_t group, StateWriter& out) const override {
    logic_.write(states_[group], out);
  }
  void read(GroupId group, StateReader& in) override { logic_.read(states_[group], in); }

  void finish(std::size_t first, std::size_t count, Column& out) const override {
    out.clear();
    for (std::size_t i = 0; i < count; ++i) logic_.finish(states_[first + i], out);
  }

 private:
  Logic logic_;
  mutable BudgetVector<typename Logic::State> states_;
};

/// An Aggregate whose logic is `Logic{arguments...}`.
template <typename Logic, typename... Arguments>
Aggregate simple_aggregate(DataType result, const Arguments&... arguments) {
  return aggregate_of<SimpleStates<Logic>>(std::move(result), arguments...);
}

// Arguments in the few forms that aggregates compute with, so that none is compiled for each type.

/// Integers that sort as the values do (to_order_key). Not for strings.
void to_order_keys(const Vector& values, Buffer<std::int64_t>& out);
/// Numbers, decimals, dates as days and times as seconds. All 64-bit integers are exact.
void to_reals(const Vector& values, const DataType& type, Buffer<long double>& out);
/// A bit for each condition that holds, the first in the least.
void to_masks(std::span<const Vector> conditions, Buffer<std::uint32_t>& out);
/// Throws for a negative one.
void to_weights(const Vector& integers, Buffer<std::uint64_t>& out);

[[nodiscard]] long double order_key_to_real(std::int64_t key, Physical physical);

// These add a row to a column of results.

void push_order_key(std::int64_t key, Column& out);
/// Throws if the column holds integers and the number does not fit. A fraction is cut off.
void push_real(long double number, Column& out);
void push_array(const DataType& element, const Column& elements, Column& out);

}  // namespace tallystick
