#include <algorithm>
#include <array>

#include "functions/cast.h"
#include "functions/library.h"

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
