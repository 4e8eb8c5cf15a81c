#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "column/encoding.h"
#include "functions/cast.h"
#include "functions/library.h"

namespace tallystick {
namespace {

using enum TypeId;
using Text = std::string_view;

/// Converts every `step`th argument from `first` on to their common type, and returns it.
DataType unify(Call& call, std::size_t first, std::size_t step) {
  DataType type;  // Nothing, not even NULL.
  for (std::size_t i = first; i < call.size(); i += step) {
    const std::optional<DataType> wider = common_type(type, call.type(i));
    if (!wider)
      fail(ErrorCode::kNoCommonType, "The elements have no common type: {} and {}.", type.name(),
           call.type(i).name());
    type = *wider;
  }
  for (std::size_t i = first; i < call.size(); i += step)
    call.arguments[i] = make_cast(call.arguments[i], type, CastMode::kImplicit, call.settings);
  return type;
}

/// The arguments are the parts of `type`, as many times as it has elements.
ExpressionPtr construct(Call& call, const DataType& type) {
  return call.computed_by(type, {[type](const KernelInput& input, Column& out) {
                            out.clear();
                            Bytes bytes;
                            for (std::size_t row = 0; row < input.rows; ++row) {
                              bytes.clear();
                              for (std::size_t i = 0; i < input.arguments.size(); ++i) {
                                const std::size_t part = i % type.parts.size();
                                if (part == 0 && !type.is_tuple()) bytes += kOneMore;
                                encode_value(type.parts[part], input.arguments[i], row, bytes);
                              }
                              out.push(Text(type.is_tuple() ? bytes : bytes += kNoMore));
                            }
                          }});
}

ExpressionPtr array(Call& call) { return construct(call, DataType::array(unify(call, 0, 1))); }

ExpressionPtr map(Call& call) {
  if (call.size() % 2 != 0)
    fail(ErrorCode::kWrongArgumentCount, "map takes pairs of a key and a value.");
  return construct(call, DataType::nested(kMap, {unify(call, 0, 2), unify(call, 1, 2)}));
}

ExpressionPtr tuple(Call& call) {
  std::vector<DataType> fields;
  for (std::size_t i = 0; i < call.size(); ++i) fields.push_back(call.type(i));
  return construct(call, DataType::tuple(std::move(fields)));
}

/// Gives what `find(input, row)` starts with, as a `type`, or its default if that is empty.
template <typename Find>
ExpressionPtr picked(Call& call, const DataType& type, const Find& find) {
  return call.computed_by(
      type.is_nothing() ? kNothing : type,
      {[type, find, absent = default_value(type)](const KernelInput& input, Column& out) {
        out.clear();
        for (std::size_t row = 0; row < input.rows; ++row) {
          Text found = find(input, row);
          found.empty() ? out.append(type.is_nothing() ? Value() : absent)
                        : decode_value(type, found, out);
        }
      }});
}

ExpressionPtr tuple_element(Call& call) {
  const DataType type = call.type(0);
  call.require(0, type.is_tuple(), "a tuple");
  const std::vector<std::string>& names = type.field_names;
  const bool is_named = call.type(1).is_string();
  const std::size_t index = is_named
                                ? std::ranges::find(names, call.constant_string(1)) - names.begin()
                                : static_cast<std::size_t>(call.constant_integer(1)) - 1;
  call.require(1, index < (is_named ? names.size() : type.parts.size()),
               fmt::format("a field of {}, by its name or counted from 1", type.name()));
  return picked(call, type.parts[index], [type, index](const KernelInput& input, std::size_t row) {
    Text rest = input.arguments[0].as<Text>()[row];
    for (std::size_t i = 0; i < index; ++i) take_encoded(type.parts[i], rest);
    return rest;
  });
}

/// Gives the first part of the array or map, and the second argument, one type.
void unify_with_first_part(Call& call) {
  DataType container = call.type(0);
  const std::optional<DataType> common = common_type(container.parts[0], call.type(1));
  const ExpressionPtr same =
      call.arguments[1]->is_literal() && !call.type(1).nullable &&
              container.parts[0].is_string() == call.type(1).is_string() &&
              !container.parts[0].is_nothing()
          ? convert_exactly(call.arguments[1], container.parts[0], call.settings)
          : nullptr;
  call.require(1, same || common, "comparable with " + container.parts[0].name());
  if (!same && common) container.parts[0] = *common;
  call.arguments = {
      make_cast(call.arguments[0], container, CastMode::kImplicit, call.settings),
      same ? same
           : make_cast(call.arguments[1], container.parts[0], CastMode::kImplicit, call.settings)};
}

/// What follows the first part that equals the second argument, if there is one.
std::optional<Text> find_first_part(const DataType& type, const KernelInput& input,
                                    std::size_t row) {
  Bytes wanted;
  encode_value(type.parts[0], input.arguments[1], row, wanted);
  for (Text rest = input.arguments[0].as<Text>()[row]; take_one_more(rest);) {
    if (take_encoded(type.parts[0], rest) == wanted) return rest;
    if (type.is_map()) take_encoded(type.parts[1], rest);
  }
  return std::nullopt;
}

ExpressionPtr array_element(Call& call) {
  call.require(0, call.type(0).is_array() || call.type(0).is_map(), "an array or a map");
  if (call.type(0).is_map()) {
    unify_with_first_part(call);
    return picked(call, call.type(0).parts[1],
                  [type = call.type(0)](const KernelInput& input, std::size_t row) {
                    return find_first_part(type, input, row).value_or("");
                  });
  }
  call.require(1, call.type(1).is_integer(), "an integer");
  call.convert(1, kInt64);
  const DataType element = call.type(0).parts[0];
  return picked(call, element, [element](const KernelInput& input, std::size_t row) -> Text {
    const Text all = input.arguments[0].as<Text>()[row];
    std::int64_t position = input.arguments[1].as<std::int64_t>()[row];
    if (position < 0) {
      for (Text rest = all; take_one_more(rest); ++position) take_encoded(element, rest);
      ++position;
    }
    for (Text rest = all; position > 0 && take_one_more(rest); take_encoded(element, rest)) {
      if (--position == 0) return rest;
    }
    return {};
  });
}

ExpressionPtr has(Call& call) {
  call.require(0, call.type(0).is_array() || call.type(0).is_map(), "an array or a map");
  unify_with_first_part(call);
  return call.computed_by(kUInt8, {[type = call.type(0)](const KernelInput& input, Column& out) {
                            auto* results = out.overwrite<std::uint8_t>(input.rows);
                            for (std::size_t row = 0; row < input.rows; ++row)
                              results[row] = find_first_part(type, input, row).has_value();
                          }});
}

/// The array of one part of each element.
ExpressionPtr listed(Call& call, std::size_t part) {
  return call.computed_by(
      DataType::array(call.type(0).parts[part]),
      {[part, parts = call.type(0).parts](const KernelInput& input, Column& out) {
        out.clear();
        Buffer<Text> values;
        Bytes array;
        for (Text rest : std::span(input.arguments[0].as<Text>(), input.rows)) {
          for (values.clear(); take_one_more(rest);) {
            for (std::size_t i = 0; i < parts.size(); ++i) {
              if (const Text value = take_encoded(parts[i], rest); i == part)
                values.push_back(value);
            }
          }

          array.clear();
          for (const Text value : values) (array += kOneMore) += value;
          out.push(Text(array += kNoMore));
        }
      }});
}

template <std::size_t kPart>
ExpressionPtr map_part(Call& call) {
  call.require(0, call.type(0).is_map(), "a map");
  return listed(call, kPart);
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"array", 0, kAnyNumber, array, "[a, b, ...]", kHandlesNulls},
    {"tuple", 0, kAnyNumber, tuple, "(a, b, ...)", kHandlesNulls},
    {"map", 0, kAnyNumber, map, "map(key, value, ...)", kHandlesNulls},
    {"arrayElement", 2, 2, array_element,
     "a[i], counted from 1, or from the end if negative; m[key]. The type's default if there is "
     "none."},
    {"tupleElement", 2, 2, tuple_element, "t.1 or t.name."},
    strict_in_first(
        1, {"has mapContains", 2, 2, has, "Whether an array has this element, or a map this key."}),
    {"mapKeys", 1, 1, map_part<0>, "The keys, as an array."},
    {"mapValues", 1, 1, map_part<1>, "The values, as an array."},

});

}  // namespace

FunctionFamily nested_functions() { return {"Arrays, tuples and maps", kDefinitions}; }

}  // namespace tallystick
