
#include <charconv>

#include "functions/library.h"
#include "functions/row_function.h"

namespace tallystick {
namespace {

using enum TypeId;
using Text = std::string_view;

/// Ends a definition. `compute` gets all that follows the key's colon, or nothing without the key.
template <typename Compute>
ExpressionPtr after_key(Call& call, const DataType& result, Compute compute) {
  require_kinds(call, "s");
  return by_rows(call, result, [compute, key = '"' + call.constant_string(1) + "\":"](Row& row) {
    const Text text = row.text(0);
    const std::size_t at = text.find(key);
    at == Text::npos ? row.give_default() : compute(text.substr(at + key.size()), row);
  });
}

/// How long the value is that `text` starts with. 0 if it never ends.
std::size_t value_length(Text text, bool ends_with_string) {
  std::size_t depth = 0;
  bool is_in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') is_in_string = !is_in_string;
    if (is_in_string) {
      at += c == '\\' ? 1 : 0;
    } else if (ends_with_string) {
      return at + 1;
    } else if (depth == 0 && (c == ',' || c == '}')) {
      return at;
    } else if (c == '[' || c == '{') {
      ++depth;
    } else if ((c == ']' || c == '}') && depth > 0) {
      --depth;
    }
  }
  return ends_with_string ? 0 : text.size();
}

ExpressionPtr has(Call& call) {
  return after_key(call, kUInt8, [](Text, Row& row) { row.give<std::uint8_t>(1); });
}

ExpressionPtr truth(Call& call) {
  return after_key(call, kUInt8,
                   [](Text rest, Row& row) { row.give<std::uint8_t>(rest.starts_with("true")); });
}

template <typename T, TypeId kType>
ExpressionPtr number(Call& call) {
  return after_key(call, kType, [](Text rest, Row& row) {
    T value = 0;
    std::from_chars(rest.begin() + (rest.starts_with('"') ? 1 : 0), rest.end(), value);
    row.give(value);
  });
}

ExpressionPtr raw(Call& call) {
  return after_key(call, kString, [](Text rest, Row& row) {
    row.give(rest.substr(0, value_length(rest, false)));
  });
}

ExpressionPtr text(Call& call) {
  return call.other(
      "JSONExtractString", {after_key(call, kString, [](Text rest, Row& row) {
        row.give(rest.substr(0, rest.starts_with('"') ? value_length(rest, true) : 0));
      })});
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"simpleJSONHas visitParamHas", 2, 2, has,
     "Whether \"key\": stands anywhere in the text. No space may follow the colon."},
    {"simpleJSONExtractUInt visitParamExtractUInt", 2, 2, number<std::uint64_t, kUInt64>,
     "The UInt64 after it, or 0."},
    {"simpleJSONExtractInt visitParamExtractInt", 2, 2, number<std::int64_t, kInt64>, "An Int64."},
    {"simpleJSONExtractFloat visitParamExtractFloat", 2, 2, number<double, kFloat64>, "A Float64."},
    {"simpleJSONExtractBool visitParamExtractBool", 2, 2, truth, "1 for true."},
    {"simpleJSONExtractRaw visitParamExtractRaw", 2, 2, raw, "The value as it is written."},
    {"simpleJSONExtractString visitParamExtractString", 2, 2, text, "A string, or ''."},
});

}  // namespace

FunctionFamily simple_json_functions() { return {"JSON, without parsing it", kDefinitions}; }

}  // namespace tallystick
