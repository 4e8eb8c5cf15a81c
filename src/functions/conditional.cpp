#include <algorithm>
#include <array>

#include <cmath>
#include "base/text.h"
#include "functions/cast.h"
#include "functions/constant_choice.h"
#include "functions/library.h"
#include "functions/row_function.h"

namespace tallystick {
namespace {

using enum TypeId;

/// Three-valued: one argument that is `kDecisive` settles it, and otherwise a NULL gives NULL.
template <bool kDecisive>
void connect_rows(const KernelInput& input, Column& out) {
  const std::size_t rows = input.rows;
  std::uint8_t* __restrict settled = out.overwrite<std::uint8_t>(rows);
  std::fill_n(settled, rows, 0);
  std::uint8_t* __restrict nulls = nullptr;
  for (const Vector& argument : input.arguments) {
    const auto* values = argument.as<std::uint8_t>();
    const std::uint8_t* unknown = argument.nulls;
    if (unknown == nullptr) {
      for (std::size_t row = 0; row < rows; ++row) settled[row] |= (values[row] != 0) == kDecisive;
      continue;
    }
    nulls = out.edit_nulls();
    for (std::size_t row = 0; row < rows; ++row) {
      settled[row] |= ((values[row] != 0) == kDecisive) & (unknown[row] ^ 1);
      nulls[row] |= unknown[row];
    }
  }
  for (std::size_t row = 0; nulls != nullptr && row < rows; ++row) nulls[row] &= settled[row] ^ 1;
  for (std::size_t row = 0; !kDecisive && row < rows; ++row) settled[row] ^= 1;
}

template <bool kDecisive>
ExpressionPtr connect(Call& call) {
  DataType type = kUInt8;
  for (std::size_t i = 0; i < call.size(); ++i) {
    if (call.type(i).id == kBool) type.id = kBool;
    type = type.or_null(call.type(i).nullable);
    call.convert_to_condition(i);
  }
  return call.computed_by(type,
                          {.kernel = connect_rows<kDecisive>,
                           .laziness = kDecisive ? Laziness::kUntilTrue : Laziness::kUntilFalse});
}

ExpressionPtr negation(Call& call) {
  const DataType type = call.type(0).id == kBool ? kBool : kUInt8;
  call.convert_to_condition(0);
  return call.computed_by(type, {unary_kernel<std::uint8_t, std::uint8_t>(std::logical_not())});
}

/// Starts from the last branch and lets each earlier one overwrite it.
template <typename T>
void choose_rows(const KernelInput& input, Column& out) {
  const std::size_t rows = input.rows;
  T* __restrict values = out.overwrite<T>(rows);
  const Vector& last = input.arguments.back();
  std::copy_n(last.as<T>(), rows, values);
  if (last.nulls != nullptr) std::copy_n(last.nulls, rows, out.edit_nulls());
  std::array<bool, kBatchRows> taken;
  for (std::size_t i = input.arguments.size() - 1; i > 0; i -= 2) {
    const Vector condition = input.arguments[i - 2];
    const Vector branch = input.arguments[i - 1];
    for (std::size_t row = 0; row < rows; ++row) {
      taken[row] = condition.as<std::uint8_t>()[row] != 0 && !condition.is_null(row);
    }
    for (std::size_t row = 0; row < rows; ++row) {
      const std::array<T, 2> both = {values[row], branch.as<T>()[row]};
      values[row] = both[taken[row]];
    }
    if (branch.nulls == nullptr && out.view().nulls == nullptr) continue;
    std::uint8_t* nulls = out.edit_nulls();
    for (std::size_t row = 0; row < rows; ++row) {
      nulls[row] = taken[row] ? branch.is_null(row) : nulls[row];
    }
  }
}

ExpressionPtr multi_if(Call& call) {
  if (call.size() % 2 == 0) {
    fail(ErrorCode::kWrongArgumentCount,
         "multiIf takes pairs of a condition and a value, and a last value.");
  }
  const auto is_branch = [&](std::size_t i) { return i % 2 == 1 || i + 1 == call.size(); };
  DataType type = call.type(1);
  for (std::size_t i = 0; i < call.size(); ++i) {
    if (!is_branch(i)) continue;
    const std::optional<DataType> wider = widened_type(type, call.type(i));
    if (!wider) {
      fail(ErrorCode::kNoCommonType,
           "The branches have no common type: {} and {}. Convert one of them.", type.name(),
           call.type(i).name());
    }
    type = *wider;
  }
  type = type.plain().or_null(type.nullable);
  for (std::size_t i = 0; i < call.size(); ++i) {
    if (is_branch(i) && !common_type(type, call.type(i))) {
      call.arguments[i] = make_cast(call.arguments[i], type.plain().or_null(call.type(i).nullable),
                                    CastMode::kExact, call.settings);
    }
    is_branch(i) ? call.convert(i, type) : call.convert_to_condition(i);
  }
  Kernel kernel = dispatch(type.physical(), []<typename T>() -> Kernel { return choose_rows<T>; });
  bool has_constants = call.settings.use_dictionary_vectors && type.physical() == Physical::kString;
  for (std::size_t i = 0; i < call.size(); ++i)
    has_constants = has_constants && (!is_branch(i) || call.arguments[i]->is_literal());
  if (has_constants) kernel = ConstantChoice{kernel};
  return call.computed_by(type, {.kernel = std::move(kernel), .laziness = Laziness::kBranches});
}

ExpressionPtr case_with_expression(Call& call) {
  std::vector<ExpressionPtr> arguments(call.arguments.begin() + 1, call.arguments.end());
  for (std::size_t i = 0; i + 1 < arguments.size(); i += 2) {
    arguments[i] = call.other("equals", {call.arguments[0], arguments[i]});
  }
  return call.other("multiIf", std::move(arguments));
}

template <bool kWanted>
ExpressionPtr test_null(Call& call) {
  return call.computed_by(kUInt8, {[](const KernelInput& input, Column& out) {
                            const Vector given = input.arguments[0];
                            auto* results = out.overwrite<std::uint8_t>(given.size);
                            for (std::size_t row = 0; row < given.size; ++row)
                              results[row] = given.is_null(row) == kWanted;
                          }});
}

ExpressionPtr assume_not_null(Call& call) {
  DataType type = call.type(0);
  if (!type.nullable || type.is_nothing()) return call.arguments[0];
  type.nullable = false;
  return make_default_for_null(call.arguments[0], type);
}

ExpressionPtr coalesce(Call& call) {
  std::vector<ExpressionPtr> arguments;
  for (const ExpressionPtr& value : call.arguments) {
    if (!value->type.nullable || &value == &call.arguments.back()) {
      arguments.push_back(value);
      break;
    }
    if (value->type.is_nothing()) continue;
    arguments.push_back(call.other("isNotNull", {value}));
    arguments.push_back(call.other("assumeNotNull", {value}));
  }
  return arguments.size() == 1 ? arguments[0] : call.other("multiIf", std::move(arguments));
}

ExpressionPtr null_if(Call& call) {
  return call.other("if",
                    {call.other("equals", call.arguments), make_literal({}), call.arguments[0]});
}

template <typename T, bool kIsGreatest>
void choose_extremes(const KernelInput& input, Column& out) {
  T* best = out.overwrite<T>(input.rows);
  std::copy_n(input.arguments[0].as<T>(), input.rows, best);
  std::uint8_t* nulls = input.arguments[0].nulls != nullptr ? out.edit_nulls() : nullptr;
  if (nulls != nullptr) std::copy_n(input.arguments[0].nulls, input.rows, nulls);
  const auto is_less = [](T a, T b) {
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(b)) return !std::isnan(a);
    }
    return a < b;
  };
  for (const Vector& other : input.arguments.subspan(1)) {
    for (std::size_t row = 0; row < input.rows; ++row) {
      if (other.is_null(row)) continue;
      const T value = other.as<T>()[row];
      const bool was_null = nulls != nullptr && std::exchange(nulls[row], 0) != 0;
      if (was_null || (kIsGreatest ? is_less(best[row], value) : is_less(value, best[row])))
        best[row] = value;
    }
  }
}

template <bool kIsGreatest>
ExpressionPtr extreme(Call& call) {
  DataType type = call.type(0);
  for (std::size_t i = 1; i < call.size(); ++i) {
    const std::optional<DataType> wider = widened_type(type, call.type(i));
    call.require(i, wider.has_value(), "comparable with " + type.name());
    type = wider.value_or(type);
  }
  type = type.plain().or_null(type.nullable);
  for (ExpressionPtr& argument : call.arguments)
    argument = make_widened(argument, type, call.settings);
  return call.computed_by(type, {dispatch(type.physical(), []<typename T>() -> Kernel {
                            return choose_extremes<T, kIsGreatest>;
                          })});
}

template <bool kWanted>
ExpressionPtr not_distinct(Call& call) {
  const ExpressionPtr both_null = call.other("and", {call.other("isNull", {call.arguments[0]}),
                                                     call.other("isNull", {call.arguments[1]})});
  const ExpressionPtr same =
      call.other("ifNull", {call.other("equals", call.arguments), both_null});
  return kWanted ? same : call.other("not", {same});
}

ExpressionPtr exclusive_or(Call& call) {
  ExpressionPtr odd = call.other("not", {call.other("not", {call.arguments[0]})});
  for (const ExpressionPtr& argument : std::span(call.arguments).subspan(1))
    odd = call.other("equals", {odd, call.other("not", {argument})});
  const bool has_bool = std::ranges::any_of(
      call.arguments, [](const ExpressionPtr& one) { return one->type.id == kBool; });
  return has_bool ? call.other("toBool", {odd}) : odd;
}

ExpressionPtr if_not_finite(Call& call) {
  return call.other(
      "if", {call.other("isFinite", {call.arguments[0]}), call.arguments[0], call.arguments[1]});
}

ExpressionPtr transform(Call& call) {
  for (std::size_t i = 1; i < 3; ++i) call.require(i, call.type(i).is_array(), "an array");
  const auto length_of = [&](std::size_t i) {
    return call.other("length", {call.arguments[i]})->value;
  };
  call.require(2, !is_null(length_of(1)) && length_of(1) == length_of(2),
               "a constant as long as the one before");
  const ExpressionPtr position = call.other("indexOf", {call.arguments[1], call.arguments[0]});
  return call.other("if", {position, call.other("arrayElement", {call.arguments[2], position}),
                           call.arguments[call.size() > 3 ? 3 : 0]});
}

ExpressionPtr throw_if(Call& call) {
  const std::string message =
      call.size() > 1 ? printable(call.constant_string(1)) : "The condition of throwIf is true.";
  call.convert_to_condition(0);
  return by_rows(
      call, kUInt8,
      [message](Row& row) {
        if (row.at<std::uint8_t>(0) != 0) throw Error(ErrorCode::kThrown, message);
        row.give<std::uint8_t>(0);
      },
      kMayFail);
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"and", 2, kAnyNumber, connect<false>, "a AND b. Where a is false, b raises no error.",
     kHandlesNulls},
    {"or", 2, kAnyNumber, connect<true>, "a OR b. Where a is true, b raises no error.",
     kHandlesNulls},
    {"not", 1, 1, negation, "NOT a."},
    {"if", 3, 3, multi_if, "if(c, a, b) or c ? a : b. A NULL condition is false.", kHandlesNulls},
    {"multiIf", 3, kAnyNumber, multi_if, "CASE WHEN c THEN a ... ELSE b END.", kHandlesNulls},
    {"caseWithExpression", 4, kAnyNumber, case_with_expression,
     "CASE x WHEN v THEN a ... ELSE b END.", kHandlesNulls},
    {"xor", 2, kAnyNumber, exclusive_or, "Whether an odd number of them are true."},
    {"greatest", 1, kAnyNumber, extreme<true>, "The greatest argument that is not NULL.",
     kHandlesNulls},
    {"least", 1, kAnyNumber, extreme<false>, "The least.", kHandlesNulls},
    {"transform", 3, 4, transform,
     "transform(x, from, to[, default]): x looked up in two constant arrays.", kHandlesNulls},
    {"ifNotFinite", 2, 2, if_not_finite, "a, or b where a is infinite or NaN."},
    {"throwIf", 1, 2, throw_if,
     "throwIf(condition[, message]): an error if it is true, or else 0."},
    {"isNotDistinctFrom", 2, 2, not_distinct<true>, "a <=> b: as =, but NULL equals NULL.",
     kHandlesNulls},
    {"isDistinctFrom", 2, 2, not_distinct<false>, "a IS DISTINCT FROM b.", kHandlesNulls},
    {"isNull", 1, 1, test_null<true>, "a IS NULL.", kHandlesNulls},
    {"isNotNull", 1, 1, test_null<false>, "a IS NOT NULL.", kHandlesNulls},
    {"coalesce", 1, kAnyNumber, coalesce, "The first argument that is not NULL.", kHandlesNulls},
    {"ifNull", 2, 2, coalesce, "a, or b where a is NULL.", kHandlesNulls},
    {"nullIf", 2, 2, null_if, "NULL where a = b, and otherwise a.", kHandlesNulls},
    {"assumeNotNull", 1, 1, assume_not_null, "The value without Nullable; 0 or '' for NULL.",
     kHandlesNulls},
});

}  // namespace

FunctionFamily conditional_functions() { return {"Conditions and NULL", kDefinitions}; }

}  // namespace tallystick
