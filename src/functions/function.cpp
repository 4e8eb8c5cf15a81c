#include "functions/function.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <ranges>

#include "base/text.h"
#include "functions/cast.h"
#include "functions/library.h"
#include "functions/origin.h"

namespace tallystick {

std::span<const FunctionFamily> function_families() {
  static const std::array kFamilies = {
      arithmetic_functions(),    math_functions(),         whole_number_functions(),
      bit_functions(),           comparison_functions(),   conditional_functions(),
      conversion_functions(),    date_functions(),         interval_functions(),
      date_format_functions(),   date_parsing_functions(), string_functions(),
      unicode_functions(),       text_search_functions(),  text_shape_functions(),
      pattern_functions(),       nested_functions(),       array_functions(),
      array_algebra_functions(), higher_order_functions(), json_functions(),
      simple_json_functions(),   url_functions(),          address_functions(),
      hash_functions(),          digest_functions(),       state_functions(),
      random_functions(),        searching_functions(),    system_functions()};
  return kFamilies;
}

const FunctionDefinition* find_function(std::string_view name) {
  static const auto kByName = [] {
    std::unordered_map<std::string, const FunctionDefinition*> by_name;
    for (const FunctionFamily& family : function_families()) {
      for (const FunctionDefinition& definition : family.definitions) {
        for (const auto alias : definition.names | std::views::split(' ')) {
          expect(by_name.emplace(to_lower({alias.begin(), alias.end()}), &definition).second);
        }
      }
    }
    return by_name;
  }();
  const auto found = kByName.find(to_lower(name));
  return found == kByName.end() ? nullptr : found->second;
}

ExpressionPtr make_call(std::string_view name, std::vector<ExpressionPtr> arguments,
                        const Settings& settings, ExpressionPtr mapped) {
  const FunctionDefinition* definition = find_function(name);
  expect(definition != nullptr);
  check_argument_count(definition->name(), arguments.size(), definition->fewest_arguments,
                       definition->most_arguments);
  if (!definition->handles_nulls &&
      std::ranges::any_of(arguments, &DataType::is_nothing, &Expression::type)) {
    return make_literal({});
  }
  std::vector<ExpressionPtr> tests;
  for (ExpressionPtr& argument :
       std::span(arguments).first(std::min(arguments.size(), definition->strict_arguments))) {
    if (argument->type.is_nothing()) return argument;
    if (!argument->type.nullable) continue;
    tests.push_back(make_call("isNull", {argument}, settings));
    tests.push_back(make_literal({}));
    argument = make_call("assumeNotNull", {argument}, settings);
  }
  CallOrigin origin{.function = definition->name(),
                    .arguments = arguments,
                    .lambda = mapped,
                    .settings = &settings};
  Call call{definition->name(),        std::move(arguments), settings,
            definition->handles_nulls, std::move(mapped),    &origin};
  tests.push_back(definition->resolve(call));
  return tests.size() == 1 ? tests[0] : make_call("multiIf", std::move(tests), settings);
}

void Call::require(std::size_t i, bool holds, std::string_view wanted) const {
  if (holds) return;
  fail(ErrorCode::kIllegalArgumentType, "Argument {} of {} must be {}, but {} is {}.", i + 1, name,
       wanted, excerpt(trim(to_text(*arguments[i], settings), "'")), type(i).name());
}

void Call::require_numbers() const {
  for (std::size_t i = 0; i < size(); ++i) require(i, type(i).is_number(), "a number");
}

void Call::require_integers() const {
  for (std::size_t i = 0; i < size(); ++i) require(i, type(i).is_integer(), "an integer");
}

const std::string& Call::constant_string(std::size_t i) const {
  const auto* text = std::get_if<std::string>(&arguments[i]->value);
  require(i, text != nullptr, "a constant string");
  return *text;
}

std::int64_t Call::constant_integer(std::size_t i) const {
  const Value& value = arguments[i]->value;
  require(i, type(i).is_integer() && !is_null(value), "a constant integer");
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return *whole;
  return static_cast<std::int64_t>(
      std::min<std::uint64_t>(std::get<std::uint64_t>(value), INT64_MAX));
}

bool Call::is_positive(std::size_t i) const {
  return type(i).is_number() && arguments[i]->is_literal() &&
         other("greater", {arguments[i], make_literal(std::uint64_t{0})})->value ==
             Value(std::uint64_t{1});
}

void Call::convert(std::size_t i, const DataType& type) {
  DataType target = type.plain().or_null(arguments[i]->type.nullable);
  target.low_cardinality = arguments[i]->type.low_cardinality && target.can_be_low_cardinality();
  arguments[i] = make_cast(arguments[i], target, CastMode::kImplicit, settings);
}

void Call::convert_all(const DataType& type) {
  for (std::size_t i = 0; i < size(); ++i) convert(i, type);
}

void Call::convert_to_condition(std::size_t i) {
  require(i, type(i).is_number() || type(i).is_nothing(), "a condition");
  if (type(i).physical() != Physical::kUInt8) convert(i, TypeId::kBool);
}

ExpressionPtr Call::computed_by(DataType result, Computation computation) {
  computation.handles_nulls = handles_nulls;
  if (!handles_nulls) {
    result = result.plain().or_null(
        result.nullable || std::ranges::any_of(arguments, &DataType::nullable, &Expression::type));
    const auto varying = std::ranges::count_if(arguments, [](const ExpressionPtr& argument) {
      return !argument->is_literal() || argument->type.low_cardinality;
    });
    result.low_cardinality =
        varying == 1 && result.can_be_low_cardinality() &&
        std::ranges::any_of(arguments, &DataType::low_cardinality, &Expression::type);
  }
  const std::shared_ptr<const Computation> made = with_origin(std::move(computation), *origin);
  ++origin->earlier;
  if (origin->made != nullptr) origin->made->push_back(made);
  return make_computed(std::string(name), std::move(result), std::move(arguments), made);
}

ExpressionPtr Call::other(std::string_view function,
                          std::vector<ExpressionPtr> with_arguments) const {
  return make_call(function, std::move(with_arguments), settings);
}

void copy_values(const KernelInput& input, Column& out) {
  std::memcpy(out.overwrite<void>(input.rows), input.arguments[0].values,
              input.rows * width_of(out.physical()));
}

}  // namespace tallystick
