#include <algorithm>
#include <array>

#include "base/numbers.h"
#include "base/text.h"
#include "column/encoding.h"
#include "functions/library.h"
#include "functions/row_function.h"

namespace tallystick {
namespace {

using enum TypeId;
using Text = std::string_view;

void concatenate(const KernelInput& input, Column& out) {
  auto* results = out.overwrite<Text>(input.rows);
  for (std::size_t row = 0; row < input.rows; ++row) {
    std::size_t size = 0;
    for (const Vector& part : input.arguments) size += part.as<Text>()[row].size();
    char* next = out.arena().allocate(size);
    results[row] = {next, size};
    for (const Vector& part : input.arguments)
      next = std::ranges::copy(part.as<Text>()[row], next).out;
  }
}

ExpressionPtr concat(Call& call) {
  if (std::ranges::all_of(call.arguments, &DataType::is_array, &Expression::type))
    return call.other("arrayConcat", call.arguments);
  for (std::size_t i = 0; i < call.size(); ++i) {
    if (!call.type(i).is_string()) call.convert(i, kString);
  }
  return call.computed_by(kString, {concatenate});
}

ExpressionPtr length(Call& call) {
  if (call.type(0).is_array() || call.type(0).is_map()) {
    return call.computed_by(
        kUInt64, {unary_kernel<std::uint64_t, Text>([parts = call.type(0).parts](Text rest) {
          std::uint64_t count = 0;
          for (; take_one_more(rest); ++count) {
            for (const DataType& part : parts) take_encoded(part, rest);
          }
          return count;
        })});
  }
  require_kinds(call, "s");
  return call.computed_by(
      kUInt64, {unary_kernel<std::uint64_t, Text>([](Text text) { return text.size(); })});
}

template <bool kWanted>
ExpressionPtr empty(Call& call) {
  if (call.type(0).is_array() || call.type(0).is_map()) {
    return call.computed_by(kUInt8, {unary_kernel<std::uint8_t, Text>(
                                        [](Text rest) { return take_one_more(rest) != kWanted; })});
  }
  if (const DataType type = call.type(0).plain(); type.is_fixed_string() || type.id == kUuid)
    return call.other(kWanted ? "equals" : "notEquals",
                      {call.arguments[0], make_literal(default_value(type), type)});
  require_kinds(call, "s");
  return call.computed_by(
      kUInt8,
      {unary_kernel<std::uint8_t, Text>([](Text text) { return text.empty() == kWanted; })});
}

/// Changes the case of the 26 letters from `kFirst`.
template <char kFirst>
ExpressionPtr change_case(Call& call) {
  require_kinds(call, "s");
  return call.computed_by(call.type(0), {[](const KernelInput& input, Column& out) {
                            auto* results = out.overwrite<Text>(input.rows);
                            for (std::size_t row = 0; row < input.rows; ++row) {
                              const Text text = input.arguments[0].as<Text>()[row];
                              char* bytes = out.arena().allocate(text.size());
                              std::ranges::transform(text, bytes, [](char c) {
                                return c >= kFirst && c < kFirst + 26 ? static_cast<char>(c ^ 0x20)
                                                                      : c;
                              });
                              results[row] = {bytes, text.size()};
                            }
                          }});
}

template <bool kAtStart>
ExpressionPtr has_affix(Call& call) {
  require_kinds(call, "s");
  return call.computed_by(kUInt8,
                          {binary_kernel<std::uint8_t, Text, Text>([](Text text, Text affix) {
                            return kAtStart ? text.starts_with(affix) : text.ends_with(affix);
                          })});
}

Text cut(Text text, Int128 offset, Int128 length) {
  const auto [first, count] = cut_span(text.size(), offset, length);
  return text.substr(first, count);
}

ExpressionPtr substring(Call& call) {
  require_kinds(call, "si");
  if (call.size() == 3 && call.is_positive(1) && call.is_positive(2)) {
    const auto start = static_cast<std::size_t>(call.constant_integer(1) - 1);
    const auto length = static_cast<std::size_t>(call.constant_integer(2));
    return call.computed_by(kString, {.kernel = unary_kernel<Text, Text>([=](Text text) {
                                        return text.substr(std::min(start, text.size()), length);
                                      }),
                                      .argument_count = 1});
  }
  return call.computed_by(
      kString, {[](const KernelInput& input, Column& out) {
        auto* results = out.overwrite<Text>(input.rows);
        const auto arguments = input.arguments;
        for (std::size_t row = 0; row < input.rows; ++row) {
          results[row] =
              cut(arguments[0].as<Text>()[row], arguments[1].as<std::int64_t>()[row],
                  arguments.size() > 2 ? arguments[2].as<std::int64_t>()[row] : Int128{1} << 64);
        }
      }});
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"concat", 1, kAnyNumber, concat, "a || b. Other types are turned into text first."},
    {"length", 1, 1, length, "The number of bytes, or of the elements of an array or a map."},
    {"empty", 1, 1, empty<true>, "Whether the length is 0."},
    {"notEmpty", 1, 1, empty<false>, "Whether it is not."},
    {"lower lcase", 1, 1, change_case<'A'>, "ASCII letters in lower case."},
    {"upper ucase", 1, 1, change_case<'a'>, "ASCII letters in upper case."},
    {"startsWith", 2, 2, has_affix<true>, "Whether a starts with b."},
    {"endsWith", 2, 2, has_affix<false>, "Whether a ends with b."},
    {"substring substr", 2, 3, substring,
     "substring(s, offset[, length]), in bytes counted from 1."},
});

}  // namespace

FunctionFamily string_functions() { return {"Strings", kDefinitions}; }

}  // namespace tallystick
