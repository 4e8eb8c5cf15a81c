#include "base/numbers.h"
#include "base/text.h"
#include "functions/cast.h"
#include "functions/lambda.h"
#include "functions/library.h"
#include "functions/row_function.h"

namespace tallystick {
namespace {

using enum TypeId;
using Text = std::string_view;

/// The elements of `array` for which `test` of the element and `other` is false.
ExpressionPtr without(const Call& call, const ExpressionPtr& array, std::string_view test,
                      const ExpressionPtr& other) {
  constexpr ColumnId kElement = UINT32_MAX;
  const ExpressionPtr body = call.other(
      "not", {call.other(test, {other, make_column(kElement, array->type.parts[0], "x")})});
  return make_call("arrayFilter", {array}, call.settings,
                   make_array_map(body, std::array{kElement}, {array}));
}

ExpressionPtr remove_value(Call& call) {
  require_kinds(call, "a-");
  return without(call, call.arguments[0], "isNotDistinctFrom", call.arguments[1]);
}

ExpressionPtr except(Call& call) {
  require_kinds(call, "a");
  return without(call, call.arguments[0], "has", call.arguments[1]);
}

ExpressionPtr unite(Call& call) {
  return call.other("arrayIntersect", {call.other("arrayConcat", call.arguments)});
}

ExpressionPtr symmetric_difference(Call& call) {
  return without(call, unite(call), "has", call.other("arrayIntersect", call.arguments));
}

ExpressionPtr jaccard_index(Call& call) {
  return call.other("divide", {call.other("length", {call.other("arrayIntersect", call.arguments)}),
                               call.other("length", {unite(call)})});
}

template <int kDirection>
ExpressionPtr shift(Call& call) {
  require_kinds(call, "ai-");
  const DataType element = call.type(0).parts[0];
  call.arguments.resize(3, make_literal(default_value(element), element));
  call.arguments[2] = make_cast(call.arguments[2], element, CastMode::kExact, call.settings);
  return by_rows(call, call.type(0), [](Row& row) {
    const Items items = row.items(0);
    for (std::int64_t i = 0; i < std::ssize(items); ++i) {
      const Int128 from = i + Int128{row.integer(1)} * kDirection;
      row.add_item(from >= 0 && from < std::ssize(items) ? items[static_cast<std::size_t>(from)]
                                                         : row.encoded(2));
    }
    row.give_array();
  });
}

ExpressionPtr shingles(Call& call) {
  require_kinds(call, "ai");
  return by_rows(
      call, DataType::array(call.type(0)),
      [](Row& row) {
        const Items items = row.items(0);
        const auto length = static_cast<std::size_t>(row.integer(1));
        if (length == 0 || length > items.size())
          fail(ErrorCode::kBadArguments,
               "The length of a shingle must be from 1 to that of the array, {}.", items.size());
        for (std::size_t first = 0; first + length <= items.size(); ++first) {
          row.bytes += kOneMore;
          for (const Text item : items.subspan(first, length)) row.add_item(item);
          row.bytes += kNoMore;
        }
        row.give_array();
      },
      kMayFail);
}

ExpressionPtr product(Call& call) {
  if (call.mapped) call.arguments = {call.mapped};
  call.require(0,
               call.type(0).is_array() && call.type(0).parts[0].is_number() &&
                   !call.type(0).parts[0].nullable,
               "an array of numbers without NULL");
  call.convert(0, DataType::array(kFloat64));
  return by_rows(call, kFloat64, [](Row& row) {
    const Items items = row.items(0);
    double total = items.empty() ? 0 : 1;
    DecodedValue decoded;
    for (Text item : items) total *= *decoded.take(row.type(0).parts[0], item).as<double>();
    row.give(total + 0.0);
  });
}

ExpressionPtr dot_product(Call& call) {
  require_kinds(call, "a");
  const ExpressionPtr product = call.other(
      "multiply",
      {make_column(0, call.type(0).parts[0], "x"), make_column(1, call.type(1).parts[0], "y")});
  const ExpressionPtr sum = call.other(
      "arraySum", {make_array_map(product, std::array<ColumnId, 2>{0, 1}, call.arguments)});
  return make_cast(sum, product->type.or_null(sum->type.nullable), CastMode::kExact, call.settings);
}

/// Makes the arguments arrays of Float64. Gives the type of a measure of them.
DataType convert_to_vectors(Call& call) {
  bool is_short = true;
  for (std::size_t i = 0; i < call.size(); ++i) {
    const DataType& type = call.type(i);
    call.require(i, type.is_array() && type.parts[0].is_number() && !type.parts[0].nullable,
                 "an array of numbers without NULL");
    is_short &= type.parts[0].id == kFloat32 || width_of(type.parts[0].physical()) <= 2;
  }
  is_short &= std::ranges::any_of(call.arguments, [](const ExpressionPtr& array) {
    return array->type.parts[0].id == kFloat32;
  });
  call.convert_all(DataType::array(kFloat64));
  return is_short ? kFloat32 : kFloat64;
}

ExpressionPtr square_of(const Call& call, const ExpressionPtr& vector) {
  return call.other("arrayDotProduct", {vector, vector});
}

ExpressionPtr norm(Call& call) {
  const DataType type = convert_to_vectors(call);
  call.arguments = {call.other("sqrt", {square_of(call, call.arguments[0])})};
  call.convert(0, type);
  return call.arguments[0];
}

ExpressionPtr distance(Call& call) {
  const DataType type = convert_to_vectors(call);
  const ExpressionPtr difference =
      call.other("minus", {make_column(0, kFloat64, "x"), make_column(1, kFloat64, "y")});
  call.arguments = {call.other(
      "L2Norm", {make_array_map(difference, std::array<ColumnId, 2>{0, 1}, call.arguments)})};
  call.convert(0, type);
  return call.arguments[0];
}

ExpressionPtr cosine_distance(Call& call) {
  const DataType type = convert_to_vectors(call);
  const ExpressionPtr lengths =
      call.other("sqrt", {call.other("multiply", {square_of(call, call.arguments[0]),
                                                  square_of(call, call.arguments[1])})});
  const ExpressionPtr cosine =
      call.other("divide", {call.other("arrayDotProduct", call.arguments), lengths});
  call.arguments = {call.other("minus", {make_literal(std::uint64_t{1}), cosine})};
  call.convert(0, type);
  return call.arguments[0];
}

ExpressionPtr element_or_null(Call& call) {
  require_kinds(call, "a-");
  const DataType& element = call.type(0).parts[0];
  call.convert(0, DataType::array(element.or_null(element.can_be_null())));
  return call.other("arrayElement", call.arguments);
}

/// The binder computes it, since its lambda sees its own results.
ExpressionPtr fold(Call&) {
  fail(ErrorCode::kIllegalArgumentType,
       "The first argument of arrayFold must be a lambda, such as (total, x) -> total + x.");
}

ExpressionPtr map_of(const Call& call, const ExpressionPtr& pairs) {
  call.require(0, pairs->type.parts[0].is_tuple() && pairs->type.parts[0].parts.size() == 2,
               "a lambda that gives (key, value)");
  return Call{
      .name = "CAST", .arguments = {pairs}, .settings = call.settings, .origin = call.origin}
      .computed_by(DataType::nested(kMap, pairs->type.parts[0].parts), {copy_values});
}

ExpressionPtr map_apply(Call& call) {
  call.require(0, call.mapped && call.type(0).is_map(), "a lambda and a map");
  return map_of(call, call.mapped);
}

ExpressionPtr map_concat(Call& call) {
  require_kinds(call, "m");
  for (ExpressionPtr& map : call.arguments) map = call.other("mapEntries", {map});
  return map_of(call, call.other("arrayConcat", call.arguments));
}

ExpressionPtr map_contains_value(Call& call) {
  return call.other("has", {call.other("mapValues", {call.arguments[0]}), call.arguments[1]});
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    strict_in_first(1, {"arrayRemove", 2, 2, remove_value, "Without the elements that equal x."}),
    {"arrayExcept", 2, 2, except, "The elements of a that b lacks."},
    {"arrayUnion", 1, kAnyNumber, unite, "The values that any has, each once."},
    {"arraySymmetricDifference", 1, kAnyNumber, symmetric_difference,
     "Those of them that not all have."},
    {"arrayJaccardIndex", 2, 2, jaccard_index, "The share of them that both have."},
    strict_in_first(2, {"arrayShiftLeft", 2, 3, shift<1>,
                        "arrayShiftLeft(a, n[, filler]): moved n places toward the start."}),
    strict_in_first(2, {"arrayShiftRight", 2, 3, shift<-1>, "The same toward the end."}),
    {"arrayShingles", 2, 2, shingles, "Each run of n elements."},
    {"arrayProduct", 1, 1, product, "The product of the elements, or of a lambda's results.", false,
     true},
    {"arrayDotProduct dotProduct", 2, 2, dot_product, "The sum of the products of their elements."},
    {"L2Norm", 1, 1, norm, "The Euclidean length of an array of numbers."},
    {"L2Distance", 2, 2, distance, "That of the difference of two."},
    {"cosineDistance", 2, 2, cosine_distance, "1 less the cosine of the angle between them."},
    {"arrayElementOrNull", 2, 2, element_or_null, "As a[i], but NULL if there is none."},
    {"arrayFold", 1, kAnyNumber, fold,
     "arrayFold((total, x) -> total + x, a, start): the last total, in the type of the start.",
     kHandlesNulls, true},
    {"mapApply", 1, 1, map_apply, "mapApply((k, v) -> (k, v * 2), m)", false, true},
    {"mapConcat", 1, kAnyNumber, map_concat, "The entries of all, in turn."},
    strict_in_first(
        1, {"mapContainsValue", 2, 2, map_contains_value, "Whether a key has this value."}),
});

}  // namespace

FunctionFamily array_algebra_functions() { return {"Combining arrays and maps", kDefinitions}; }

}  // namespace tallystick
