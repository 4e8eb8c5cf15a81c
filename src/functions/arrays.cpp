// Functions that rearrange the elements of arrays and maps, whatever their type.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "functions/cast.h"
#include "functions/library.h"
#include "functions/row_function.h"

namespace tallystick {
namespace {

using enum TypeId;
using Text = std::string_view;

/// Gives these arrays, and with `has_element` the last argument, one type of element.
DataType unify_arrays(Call& call, std::size_t count, bool has_element = false) {
  call.require(0, call.type(0).is_array(), "an array");
  DataType type = call.type(0);
  for (std::size_t i = 1; i < count + (has_element ? 1 : 0); ++i) {
    const std::size_t at = i < count ? i : call.size() - 1;
    const std::optional<DataType> wider =
        common_type(type, i < count ? call.type(at) : DataType::array(call.type(at)));
    call.require(at, wider.has_value(), "of a type that goes with " + type.name());
    type = wider.value_or(type);
  }
  for (std::size_t i = 0; i < count; ++i) call.convert(i, type);
  if (has_element)
    call.arguments.back() =
        make_cast(call.arguments.back(), type.parts[0], CastMode::kImplicit, call.settings);
  return type;
}

bool is_null_item(const Row& row, Text item) {
  return row.type(0).parts[0].nullable && item[0] != 0;
}

/// Calls `visit(position, first, count)` for each item, with the first position that has its value
/// and how often it has come so far.
template <typename Visit>
void for_equal_items(Items items, Visit visit) {
  BudgetVector<std::uint32_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::uint32_t i) { return std::pair(items[i], i); });
  BudgetVector<std::pair<std::uint32_t, std::uint32_t>> places(items.size());
  for (std::size_t i = 0, first = 0; i < order.size(); ++i) {
    if (items[order[i]] != items[order[first]]) first = i;
    places[order[i]] = {order[first], i - first + 1};
  }
  for (std::size_t i = 0; i < items.size(); ++i) visit(i, places[i].first, places[i].second);
}

ExpressionPtr range(Call& call) {
  DataType type = call.type(0).plain();
  for (std::size_t i = 0; i < call.size(); ++i) {
    call.require(i, call.type(i).is_integer(), "an integer");
    type = widened_type(type, call.type(i).plain()).value_or(kInt64);
  }
  for (ExpressionPtr& argument : call.arguments)
    argument = make_cast(argument, kInt64, CastMode::kExact, call.settings);
  return by_rows(
      call, DataType::array(type),
      [type](Row& row) {
        const Int128 first = row.size() > 1 ? row.integer(0) : 0;
        const Int128 span = row.integer(row.size() > 1 ? 1 : 0) - first;
        const Int128 step = row.integer(2, 1);
        if (step == 0) fail(ErrorCode::kBadArguments, "The step of range cannot be 0.");
        const std::size_t count =
            checked_size(std::max<Int128>((span + step - (step > 0 ? 1 : -1)) / step, 0));
        dispatch_integer(type.physical(), [&]<typename T>() {
          for (std::size_t i = 0; i < count; ++i)
            row.add_value(type, static_cast<T>(first + step * i));
        });
        row.give_array();
      },
      kMayFail);
}

ExpressionPtr with_constant(Call& call) {
  require_kinds(call, "i-");
  return by_rows(
      call, DataType::array(call.type(1).plain().or_null(call.type(1).nullable)),
      [](Row& row) {
        const Text item = row.encoded(1);
        for (std::size_t left = checked_size(row.integer(0)); left > 0; --left) row.add_item(item);
        row.give_array();
      },
      kMayFail);
}

template <TypeId kElement>
ExpressionPtr empty_array(Call&) {
  const DataType type = DataType::array(kElement);
  return make_literal(default_value(type), type);
}

ExpressionPtr concat(Call& call) {
  return by_rows(call, unify_arrays(call, call.size()), [](Row& row) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      for (const Text item : row.items(i)) row.add_item(item);
    }
    row.give_array();
  });
}

template <bool kAtFront>
ExpressionPtr push(Call& call) {
  const ExpressionPtr one = call.other("array", {call.arguments[1]});
  return call.other("arrayConcat",
                    {kAtFront ? one : call.arguments[0], kAtFront ? call.arguments[0] : one});
}

ExpressionPtr slice(Call& call) {
  require_kinds(call, "ai");
  return by_rows(call, call.type(0), [](Row& row) {
    const Items items = row.items(0);
    const auto [first, count] = cut_span(items.size(), row.integer(1), row.integer(2, INT64_MAX));
    row.give_items(items.subspan(first, count));
  });
}

template <bool kAtFront>
ExpressionPtr pop(Call& call) {
  return call.other("arraySlice", {call.arguments[0], make_literal(std::int64_t{kAtFront ? 2 : 1}),
                                   make_literal(std::int64_t{kAtFront ? INT64_MAX : -1})});
}

ExpressionPtr resize(Call& call) {
  require_kinds(call, "ai-");
  if (call.size() == 2)
    call.arguments.push_back(
        make_literal(default_value(call.type(0).parts[0]), call.type(0).parts[0]));
  return by_rows(
      call, unify_arrays(call, 1, true),
      [](Row& row) {
        const Items items = row.items(0);
        const bool keeps_end = row.integer(1) < 0;
        const std::size_t size = checked_size(keeps_end ? -Int128{row.integer(1)} : row.integer(1));
        const Text filler = row.encoded(2);
        for (std::size_t i = 0; i < size; ++i) {
          const std::size_t from = keeps_end ? i + items.size() - size : i;
          row.add_item(from < items.size() ? items[from] : filler);
        }
        row.give_array();
      },
      kMayFail);
}

ExpressionPtr to_single(Call& call) {
  const ExpressionPtr size = call.other(
      "greatest", {call.other("length", call.arguments), make_literal(std::uint64_t{1})});
  return call.other("arrayResize", {call.arguments[0], size});
}

ExpressionPtr reverse(Call& call) {
  require_kinds(call, "a");
  return by_rows(call, call.type(0), [](Row& row) {
    const Items items = row.items(0);
    std::ranges::reverse(items);
    row.give_items(items);
  });
}

template <bool kToLeft>
ExpressionPtr rotate(Call& call) {
  require_kinds(call, "ai");
  return by_rows(call, call.type(0), [](Row& row) {
    const Items items = row.items(0);
    const auto size = std::max<std::int64_t>(std::ssize(items), 1);
    const std::int64_t by = row.integer(1) % size;
    std::ranges::rotate(items, items.begin() + ((kToLeft ? by : -by) + size) % size);
    row.give_items(items);
  });
}

ExpressionPtr flatten_all(Call& call) {
  require_kinds(call, "a");
  if (!call.type(0).parts[0].is_array()) return call.arguments[0];
  return call.other("arrayFlatten", {by_rows(call, call.type(0).parts[0], [](Row& row) {
                      for (const Text inner : row.items(0))
                        row.bytes += inner.substr(0, inner.size() - 1);
                      row.give_array();
                    })});
}

ExpressionPtr distinct(Call& call) {
  require_kinds(call, "a");
  DataType element = call.type(0).parts[0];
  const std::size_t flag_bytes = std::exchange(element.nullable, false) ? 1 : 0;
  return by_rows(call, DataType::array(element), [flag_bytes](Row& row) {
    const Items items = row.items(0);
    for_equal_items(items, [&](std::size_t i, std::size_t first, std::uint32_t) {
      if (i == first && !is_null_item(row, items[i])) row.add_item(items[i].substr(flag_bytes));
    });
    row.give_array();
  });
}

ExpressionPtr compact(Call& call) {
  require_kinds(call, "a");
  return by_rows(call, call.type(0), [](Row& row) {
    const Items items = row.items(0);
    row.give_items({items.begin(), std::ranges::unique(items).begin()});
  });
}

/// Several arrays count as one of tuples.
void zip_if_several(Call& call) {
  require_kinds(call, "a");
  if (call.size() > 1) call.arguments = {call.other("arrayZip", call.arguments)};
}

ExpressionPtr count_distinct(Call& call) {
  zip_if_several(call);
  return by_rows(call, kUInt32, [](Row& row) {
    const Items items = row.items(0);
    std::ranges::sort(items);
    row.give<std::uint32_t>(std::ranges::unique(items).begin() - items.begin());
  });
}

enum class Numbering : std::uint8_t { kPosition, kOccurrence, kDense };

template <Numbering kNumbering>
ExpressionPtr enumerate(Call& call) {
  zip_if_several(call);
  return by_rows(call, DataType::array(kUInt32), [type = DataType(kUInt32)](Row& row) {
    BudgetVector<std::uint32_t> dense;
    std::uint32_t values = 0;
    for_equal_items(row.items(0), [&](std::uint32_t i, std::uint32_t first, std::uint32_t count) {
      dense.push_back(i == first ? ++values : std::uint32_t{dense[first]});
      row.add_value(type, std::array{i + 1, count, dense.back()}[static_cast<int>(kNumbering)]);
    });
    row.give_array();
  });
}

/// Of `type`, whose elements are those of the arguments side by side.
ExpressionPtr side_by_side(Call& call, const DataType& type) {
  return by_rows(
      call, type,
      [](Row& row) {
        std::vector<Items> all;
        for (std::size_t i = 0; i < row.size(); ++i) {
          if (all.emplace_back(row.items(i)).size() != all[0].size())
            fail(ErrorCode::kUnequalArrays, "The arrays must be equally long.");
        }
        for (std::size_t i = 0; i < all[0].size(); ++i) {
          row.bytes += kOneMore;
          for (const Items items : all) row.bytes += items[i];
        }
        row.give_array();
      },
      kMayFail);
}

ExpressionPtr zip(Call& call) {
  require_kinds(call, "a");
  std::vector<DataType> fields;
  for (std::size_t i = 0; i < call.size(); ++i) fields.push_back(call.type(i).parts[0]);
  return side_by_side(call, DataType::array(DataType::tuple(std::move(fields))));
}

ExpressionPtr map_from_arrays(Call& call) {
  require_kinds(call, "a");
  return side_by_side(call, DataType::nested(kMap, {call.type(0).parts[0], call.type(1).parts[0]}));
}

ExpressionPtr map_entries(Call& call) {
  require_kinds(call, "m");
  return call.computed_by(DataType::array(DataType::tuple(call.type(0).parts, {"keys", "values"})),
                          {copy_values});
}

template <bool kCounts>
ExpressionPtr find_element(Call& call) {
  unify_arrays(call, 1, true);
  return by_rows(call, kUInt64, [](Row& row) {
    const Items items = row.items(0);
    const std::size_t place =
        kCounts ? 0 : std::ranges::find(items, row.encoded(1)) - items.begin();
    row.give<std::uint64_t>(kCounts ? std::ranges::count(items, row.encoded(1))
                                    : (place + 1) % (items.size() + 1));
  });
}

template <bool kNeedsAll>
ExpressionPtr has_elements(Call& call) {
  unify_arrays(call, 2);
  return by_rows(call, kUInt8, [](Row& row) {
    const Items items = row.items(0);
    std::ranges::sort(items);
    const auto decides = [&](Text item) {
      return std::ranges::binary_search(items, item) != kNeedsAll;
    };
    row.give<std::uint8_t>(std::ranges::any_of(row.items(1), decides) != kNeedsAll);
  });
}

ExpressionPtr has_run(Call& call) {
  unify_arrays(call, 2);
  return by_rows(call, kUInt8, [](Row& row) {
    const Items wanted = row.items(1);
    row.give<std::uint8_t>(wanted.empty() || !std::ranges::search(row.items(0), wanted).empty());
  });
}

ExpressionPtr intersect(Call& call) {
  return by_rows(call, unify_arrays(call, call.size()), [](Row& row) {
    std::vector<Items> others;
    for (std::size_t i = 1; i < row.size(); ++i)
      std::ranges::sort(others.emplace_back(row.items(i)));
    const Items items = row.items(0);
    for_equal_items(items, [&](std::size_t i, std::size_t first, std::uint32_t) {
      const auto has_it = [&](Items other) { return std::ranges::binary_search(other, items[i]); };
      if (i == first && std::ranges::all_of(others, has_it)) row.add_item(items[i]);
    });
    row.give_array();
  });
}

constexpr Text kEmpty = "An empty array of that type.";

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"range", 1, 3, range, "range([first, ]end[, step]): the integers before end."},
    strict_in_first(
        1, {"arrayWithConstant", 2, 2, with_constant, "arrayWithConstant(n, x): x, n times."}),
    {"arrayConcat", 1, kAnyNumber, concat, "The elements of all, in turn."},
    strict_in_first(1, {"arrayPushBack", 2, 2, push<false>, "With one more element at the end."}),
    strict_in_first(1, {"arrayPushFront", 2, 2, push<true>, "The same at the start."}),
    {"arrayPopBack", 1, 1, pop<false>, "Without the last element."},
    {"arrayPopFront", 1, 1, pop<true>, "Without the first."},
    {"arraySlice", 2, 3, slice, "arraySlice(a, offset[, length]), counted as by substring."},
    strict_in_first(2,
                    {"arrayResize", 2, 3, resize,
                     "arrayResize(a, n[, filler]): cut or filled; at the start if n is negative."}),
    {"emptyArrayToSingle", 1, 1, to_single, "An empty array gets one default value."},
    {"arrayReverse", 1, 1, reverse, "Backwards."},
    {"arrayRotateLeft", 2, 2, rotate<true>, "The first n elements go to the end."},
    {"arrayRotateRight", 2, 2, rotate<false>, "The last n go to the start."},
    {"arrayFlatten flatten", 1, 1, flatten_all, "The elements of the arrays within, at any depth."},
    {"arrayDistinct", 1, 1, distinct, "Each value once, without NULL."},
    {"arrayCompact", 1, 1, compact, "Without elements that equal the one before."},
    {"arrayUniq", 1, kAnyNumber, count_distinct, "The number of distinct values."},
    {"arrayEnumerate", 1, 1, enumerate<Numbering::kPosition>, "[1, 2, ...], as long as the array."},
    {"arrayEnumerateUniq", 1, kAnyNumber, enumerate<Numbering::kOccurrence>,
     "How often each element has come so far."},
    {"arrayEnumerateDense", 1, kAnyNumber, enumerate<Numbering::kDense>,
     "Numbers the distinct values from 1."},
    {"arrayZip", 1, kAnyNumber, zip, "The tuples of the elements at each position."},
    {"mapFromArrays", 2, 2, map_from_arrays, "mapFromArrays(keys, values)"},
    {"mapEntries", 1, 1, map_entries, "The array of (key, value). ClickHouse does not have it."},
    strict_in_first(
        1, {"indexOf", 2, 2, find_element<false>, "The position of the first such element, or 0."}),
    strict_in_first(1, {"countEqual", 2, 2, find_element<true>, "The number of such elements."}),
    {"hasAny", 2, 2, has_elements<false>, "Whether a has an element of b."},
    {"hasAll", 2, 2, has_elements<true>, "Whether a has all elements of b."},
    {"hasSubstr", 2, 2, has_run, "Whether a has them in a row."},
    {"arrayIntersect", 1, kAnyNumber, intersect,
     "The values that all have, in the order of the first."},
    {"emptyArrayUInt8", 0, 0, empty_array<kUInt8>, kEmpty},
    {"emptyArrayUInt16", 0, 0, empty_array<kUInt16>, kEmpty},
    {"emptyArrayUInt32", 0, 0, empty_array<kUInt32>, kEmpty},
    {"emptyArrayUInt64", 0, 0, empty_array<kUInt64>, kEmpty},
    {"emptyArrayInt8", 0, 0, empty_array<kInt8>, kEmpty},
    {"emptyArrayInt16", 0, 0, empty_array<kInt16>, kEmpty},
    {"emptyArrayInt32", 0, 0, empty_array<kInt32>, kEmpty},
    {"emptyArrayInt64", 0, 0, empty_array<kInt64>, kEmpty},
    {"emptyArrayFloat32", 0, 0, empty_array<kFloat32>, kEmpty},
    {"emptyArrayFloat64", 0, 0, empty_array<kFloat64>, kEmpty},
    {"emptyArrayDate", 0, 0, empty_array<kDate>, kEmpty},
    {"emptyArrayDateTime", 0, 0, empty_array<kDateTime>, kEmpty},
    {"emptyArrayString", 0, 0, empty_array<kString>, kEmpty},
});

}  // namespace

FunctionFamily array_functions() { return {"Rearranging arrays", kDefinitions}; }

}  // namespace tallystick
