// Functions that take a lambda. It has run before they do: see Call::mapped. Without one, most take
// the elements themselves as its results.

#include <algorithm>
#include <array>
#include <numeric>

#include "base/text.h"
#include "functions/cast.h"
#include "functions/lambda.h"
#include "functions/library.h"
#include "functions/row_function.h"

namespace tallystick {
namespace {

using enum TypeId;
using Text = std::string_view;

/// Leaves the lambda's results as the only argument.
DataType take_results(Call& call) {
  if (call.mapped) call.arguments = {call.mapped};
  require_kinds(call, "a");
  return call.type(0).parts[0];
}

/// Leaves the array, and the lambda's results as an array of 0 and 1.
void take_conditions(Call& call) {
  const ExpressionPtr results = call.mapped ? call.mapped : call.arguments[0];
  call.require(0, results->type.is_array(), "an array");
  const DataType& type = results->type.parts[0];
  if (!type.is_number() && !type.is_nothing())
    fail(ErrorCode::kIllegalArgumentType, "{} needs conditions, but gets {}.", call.name,
         type.name());
  const ExpressionPtr truth = call.other(
      "if",
      {make_column(0, type, "x"), make_literal(std::uint64_t{1}), make_literal(std::uint64_t{0})});
  call.arguments.push_back(type == DataType(kUInt8)
                               ? results
                               : make_array_map(truth, std::array<ColumnId, 1>{0}, {results}));
}

bool is_true(Text item) { return item[0] != 0; }

void require_lambda(const Call& call) {
  if (!call.mapped)
    fail(ErrorCode::kIllegalArgumentType,
         "The first argument of {} must be a lambda, such as x -> x > 0.", call.name);
}

ExpressionPtr map(Call& call) {
  require_lambda(call);
  return call.mapped;
}

ExpressionPtr filter(Call& call) {
  require_lambda(call);
  take_conditions(call);
  return by_rows(call, call.type(0), [](Row& row) {
    const Items conditions = row.items(1);
    for (std::size_t i = 0; const Text item : row.items(0)) {
      if (is_true(conditions[i++])) row.add_item(item);
    }
    row.give_array();
  });
}

ExpressionPtr count(Call& call) {
  take_conditions(call);
  return by_rows(call, kUInt64, [](Row& row) {
    row.give<std::uint64_t>(std::ranges::count_if(row.items(1), is_true));
  });
}

template <bool kNeedsAll>
ExpressionPtr holds(Call& call) {
  take_conditions(call);
  return by_rows(call, kUInt8, [](Row& row) {
    row.give<std::uint8_t>(kNeedsAll ? std::ranges::all_of(row.items(1), is_true)
                                     : std::ranges::any_of(row.items(1), is_true));
  });
}

/// Counted from 1, or 0.
template <bool kIsLast>
ExpressionPtr find_index(Call& call) {
  require_lambda(call);
  take_conditions(call);
  return by_rows(call, kUInt32, [](Row& row) {
    std::uint32_t found = 0;
    for (std::uint32_t i = 0; const Text condition : row.items(1)) {
      ++i;
      if (is_true(condition) && (kIsLast || found == 0)) found = i;
    }
    row.give(found);
  });
}

template <bool kIsLast, bool kGivesNull>
ExpressionPtr find(Call& call) {
  require_kinds(call, "a");
  ExpressionPtr array = call.arguments[0];
  const DataType& element = array->type.parts[0];
  if (kGivesNull)
    array = make_cast(array, DataType::array(element.or_null(element.can_be_null())),
                      CastMode::kImplicit, call.settings);
  call.name = kIsLast ? "arrayLastIndex" : "arrayFirstIndex";
  return call.other("arrayElement", {array, find_index<kIsLast>(call)});
}

template <bool kIsReversed>
ExpressionPtr fill(Call& call) {
  require_lambda(call);
  take_conditions(call);
  return by_rows(call, call.type(0), [](Row& row) {
    const Items items = row.items(0);
    const Items conditions = row.items(1);
    for (std::size_t step = 1; step < items.size(); ++step) {
      const std::size_t i = kIsReversed ? items.size() - 1 - step : step;
      if (!is_true(conditions[i])) items[i] = items[kIsReversed ? i + 1 : i - 1];
    }
    row.give_items(items);
  });
}

template <bool kCutsAfter>
ExpressionPtr split(Call& call) {
  require_lambda(call);
  require_kinds(call, "a");
  take_conditions(call);
  return by_rows(call, DataType::array(call.type(0)), [](Row& row) {
    const Items items = row.items(0);
    const Items conditions = row.items(1);
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (i > 0 && is_true(conditions[kCutsAfter ? i - 1 : i])) (row.bytes += kNoMore) += kOneMore;
      if (i == 0) row.bytes += kOneMore;
      row.add_item(items[i]);
    }
    if (!items.empty()) row.bytes += kNoMore;
    row.give_array();
  });
}

template <bool kDescends>
ExpressionPtr sort(Call& call) {
  call.require(0, call.type(0).is_array() || call.type(0).is_map(), "an array");
  call.arguments.push_back(call.mapped ? call.mapped : call.arguments[0]);
  const DataType key = call.type(1).parts[0];
  return by_rows(call, call.type(0), [key, moves_gaps = kDescends && may_hold_gaps(key)](Row& row) {
    const Items items = row.items(0);
    const Items keys = row.items(1);
    BudgetVector<Bytes> moved(moves_gaps ? keys.size() : 0);
    for (std::size_t i = 0; i < moved.size(); ++i) {
      put_gaps_first(key, moved[i] = keys[i]);
      keys[i] = moved[i];
    }
    BudgetVector<std::uint32_t> order(items.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&](std::uint32_t a, std::uint32_t b) {
      return keys[a] != keys[b] ? (keys[a] < keys[b]) != kDescends : a < b;
    });
    for (const std::uint32_t i : order) row.add_item(items[i]);
    row.give_array();
  });
}

/// arraySum, arrayMin or arrayMax.
ExpressionPtr reduce(Call& call) {
  take_results(call);
  return call.other("arrayReduce",
                    {make_literal(to_lower(call.name.substr(5))), call.arguments[0]});
}

ExpressionPtr average(Call& call) {
  take_results(call);
  return call.other("arrayReduce", {make_literal("avgOrDefault"), call.arguments[0]});
}

/// Gives `step(total, element)` for each, in Int64, UInt64 or Float64. Integers wrap around.
template <typename Step>
ExpressionPtr running(Call& call, const DataType& type, const Step& step) {
  call.convert(0, DataType::array(type));
  return by_rows(call, call.type(0), [type, step](Row& row) {
    dispatch_number(type.physical(), [&]<typename T>() {
      DecodedValue decoded;
      T before = 0;
      for (Text item : row.items(0))
        row.add_value(type,
                      step(before, *decoded.take(type, item).template as<T>(), row.bytes.empty()));
    });
    row.give_array();
  });
}

template <typename T>
T wrapping_sum(T a, T b, int sign) {
  if constexpr (std::is_floating_point_v<T>) {
    return a + static_cast<T>(sign) * b;
  } else {
    return static_cast<T>(Int128{a} + sign * Int128{b});
  }
}

DataType require_numbers_within(Call& call) {
  const DataType element = take_results(call);
  call.require(0, element.is_number() && !element.nullable, "an array of numbers without NULL");
  return element;
}

template <bool kStopsAtZero>
ExpressionPtr cumulative_sum(Call& call) {
  const DataType element = require_numbers_within(call);
  return running(call, element.is_float() ? kFloat64 : DataType::integer(element.is_signed(), 8),
                 []<typename T>(T& total, T value, bool) {
                   total = wrapping_sum(total, value, 1);
                   return total = kStopsAtZero ? std::max<T>(total, 0) : total;
                 });
}

ExpressionPtr difference(Call& call) {
  const DataType element = require_numbers_within(call);
  return running(call,
                 element.is_float()
                     ? kFloat64
                     : DataType::integer(true, std::min<std::size_t>(2 * element.width(), 8)),
                 []<typename T>(T& before, T value, bool is_first) {
                   const T last = std::exchange(before, value);
                   return is_first ? T{0} : wrapping_sum(value, last, -1);
                 });
}

constexpr FunctionDefinition with_lambda(Text names, ExpressionPtr (*resolve)(Call&),
                                         Text description) {
  return {names, 1, 1, resolve, description, false, true};
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    with_lambda("arrayMap", map, "arrayMap((x, y) -> x + y, a, b): the lambda's results."),
    with_lambda("arrayFilter mapFilter", filter,
                "The elements for which it is true. A map gives it the key and the value."),
    with_lambda("arrayCount", count, "How many those are."),
    with_lambda("arrayExists mapExists", holds<false>, "Whether there is one."),
    with_lambda("arrayAll mapAll", holds<true>, "Whether it is true for all."),
    with_lambda("arrayFirst", find<false, false>, "The first of them, or the type's default."),
    with_lambda("arrayFirstOrNull", find<false, true>, "The first of them, or NULL."),
    with_lambda("arrayFirstIndex", find_index<false>, "Its position, or 0."),
    with_lambda("arrayLast", find<true, false>, "The last of them, or the type's default."),
    with_lambda("arrayLastOrNull", find<true, true>, "The last of them, or NULL."),
    with_lambda("arrayLastIndex", find_index<true>, "Its position, or 0."),
    with_lambda("arrayFill", fill<false>, "Where it is false, the element before is repeated."),
    with_lambda("arrayReverseFill", fill<true>, "The same with the element after."),
    with_lambda("arraySplit", split<false>, "Cuts before each element for which it is true."),
    with_lambda("arrayReverseSplit", split<true>, "Cuts after each."),
    with_lambda("arraySort mapSort", sort<false>,
                "In rising order of its results, or of the elements. NaN and then NULL come last."),
    with_lambda("arrayReverseSort mapReverseSort", sort<true>,
                "In falling order, with those last too."),
    with_lambda("arraySum", reduce, "The sum of its results, or of the elements."),
    with_lambda("arrayMin", reduce, "The least."),
    with_lambda("arrayMax", reduce, "The greatest."),
    with_lambda("arrayAvg", average, "The mean, or 0."),
    with_lambda("arrayCumSum", cumulative_sum<false>, "The running totals."),
    with_lambda("arrayCumSumNonNegative", cumulative_sum<true>,
                "The same, set to 0 whenever they fall below."),
    with_lambda("arrayDifference", difference, "Each less the one before, and 0 for the first."),
});

}  // namespace

FunctionFamily higher_order_functions() { return {"Arrays with lambdas", kDefinitions}; }

}  // namespace tallystick
