#include <array>
#include <numeric>

#include "aggregates/bitmaps.h"
#include "aggregates/combinators.h"
#include "functions/library.h"

namespace tallystick {
namespace {

/// Aggregates each row by itself, over the arguments from `first` on.
ExpressionPtr aggregate_rows(Call& call, const Aggregate& aggregate, std::size_t first = 0) {
  Kernel kernel = [aggregate, first](const KernelInput& input, Column& out) {
    const std::unique_ptr<AggregateStates> states = aggregate.make_states();
    states->resize(input.rows);
    Buffer<GroupId> groups(input.rows);
    std::iota(groups.begin(), groups.end(), 0);
    states->update(input.arguments.subspan(first), groups);
    Column results(out.physical());
    states->finish(0, input.rows, results);
    out.clear();
    out.append(results.view());
  };
  return call.computed_by(aggregate.result, {std::move(kernel)});
}

ExpressionPtr finalize(Call& call) {
  call.require(0, call.type(0).is_state(), "a state, as -State gives");
  return aggregate_rows(call, merging_states(bind_state(call.type(0), call.settings)));
}

template <bool kTakesArrays>
ExpressionPtr by_name(Call& call) {
  const AggregateName function = AggregateName::parse(call.constant_string(0));
  std::vector<DataType> types;
  for (std::size_t i = 1; i < call.size(); ++i) types.push_back(call.type(i));
  return aggregate_rows(
      call, (kTakesArrays ? bind_array : bind_aggregate)(function, types, call.settings), 1);
}

ExpressionPtr bitmap_build(Call& call) {
  return call.other("arrayReduce", {make_literal("groupBitmapState"), call.arguments[0]});
}
ExpressionPtr bitmap_to_array(Call& call) {
  return aggregate_rows(call, bitmap_members(call.type(0), call.settings));
}
ExpressionPtr bitmap_cardinality(Call& call) {
  return call.other("length", {call.other("bitmapToArray", call.arguments)});
}
ExpressionPtr bitmap_contains(Call& call) {
  return call.other("has", {call.other("bitmapToArray", {call.arguments[0]}), call.arguments[1]});
}

/// bitmapAnd, bitmapOr or bitmapXor.
ExpressionPtr bitmap_operation(Call& call) {
  // Bitmaps that were made in different ways have different types.
  const auto plain = [&](const ExpressionPtr& bitmap) {
    return call.other("bitmapBuild", {call.other("bitmapToArray", {bitmap})});
  };
  const std::string aggregate = "groupB" + std::string(call.name.substr(1)) + "State";
  return plain(call.other(
      "arrayReduce", {make_literal(aggregate),
                      call.other("array", {plain(call.arguments[0]), plain(call.arguments[1])})}));
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"finalizeAggregation", 1, 1, finalize, "The result of a state."},
    {"initializeAggregation", 2, kAnyNumber, by_name<false>,
     "initializeAggregation('sumState', x): the aggregate of this row alone.", kHandlesNulls},
    strict_in_first(kAnyNumber,
                    {"arrayReduce", 2, kAnyNumber, by_name<true>,
                     "arrayReduce('quantile(0.9)', a): the aggregate of the elements."}),
    {"bitmapBuild", 1, 1, bitmap_build, "The bitmap of an array of integers."},
    {"bitmapToArray", 1, 1, bitmap_to_array, "The members of a bitmap, in order."},
    {"bitmapCardinality", 1, 1, bitmap_cardinality, "Their number."},
    {"bitmapContains", 2, 2, bitmap_contains, "Whether an integer is one of them."},
    {"bitmapAnd", 2, 2, bitmap_operation, "The bitmap of the members of both."},
    {"bitmapOr", 2, 2, bitmap_operation, "The same of either."},
    {"bitmapXor", 2, 2, bitmap_operation, "The same of just one."},
});

}  // namespace

FunctionFamily state_functions() { return {"Aggregate states and bitmaps", kDefinitions}; }

}  // namespace tallystick
