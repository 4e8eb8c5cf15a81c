#include "aggregates/aggregate.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <unordered_map>

#include "aggregates/combinators.h"
#include "aggregates/library.h"
#include "aggregates/origin.h"
#include "base/query_context.h"
#include "base/text.h"
#include "sql/expression_parser.h"

namespace tallystick {
namespace {

/// Bounds the stack of combinators.
constexpr std::size_t kLongestName = 128;

const AggregateDefinition* find_definition(std::string_view name) {
  static const auto kByName = [] {
    std::unordered_map<std::string, const AggregateDefinition*> by_name;
    for (const AggregateFamily& family : aggregate_families()) {
      for (const AggregateDefinition& definition : family.definitions) {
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

/// Takes the last combinator off `name`. Null if it has none.
const Combinator* take_combinator(std::string_view& name) {
  for (const Combinator& combinator : combinators()) {
    const std::size_t stem = name.size() - std::min(name.size(), combinator.suffix.size());
    if (!equal_ignoring_case(name.substr(stem), combinator.suffix)) continue;
    name = name.substr(0, stem);
    return &combinator;
  }
  return nullptr;
}

Aggregate bind_definition(const AggregateDefinition& definition, const AggregateName& function,
                          std::span<const DataType> arguments, const Settings& settings) {
  check_argument_count(definition.name(), arguments.size(), definition.fewest_arguments,
                       definition.most_arguments);
  if (function.parameters.size() > definition.most_parameters) {
    fail(ErrorCode::kWrongArgumentCount, "{} takes at most {} parameters, but has {}.",
         definition.name(), definition.most_parameters, function.parameters.size());
  }
  AggregateCall call{definition.name(), function.parameters, {}, settings};
  for (const DataType& type : arguments)
    call.arguments.push_back(type.is_nothing() ? DataType(TypeId::kUInt8) : type.plain());
  Aggregate aggregate = definition.bind(call);
  if (aggregate.state_kind.empty())
    aggregate.state_kind =
        AggregateName{std::string(definition.name()), function.parameters}.text();
  for (const DataType& type : arguments) aggregate.state_kind += ", " + stored_form(type).name();
  aggregate.state_arguments.assign(arguments.begin(), arguments.end());
  if (std::ranges::none_of(arguments, &DataType::nullable)) return aggregate;
  if (definition.is_never_null || aggregate.result.is_array() || aggregate.result.is_map())
    return skip_nulls(aggregate, IfEmpty::kInnerResult);
  if (std::ranges::none_of(arguments, &DataType::is_nothing))
    return skip_nulls(aggregate, IfEmpty::kNull);
  // No row ever gets through, so any aggregate with this physical type will do.
  Aggregate always_null = skip_nulls(
      bind_aggregate({"min"}, std::array<DataType, 1>{TypeId::kUInt8}, settings), IfEmpty::kNull);
  always_null.result = TypeId::kNothing;
  always_null.takes_summaries = false;
  always_null.state_kind = aggregate.state_kind;
  always_null.state_arguments = aggregate.state_arguments;
  return always_null;
}

}  // namespace

void AggregateStates::merge(const AggregateStates& other, std::span<const GroupId> targets) {
  StateWriter state;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    if (i % kBatchRows == 0) check_cancelled();
    state.clear();
    other.write(i, state);
    load(targets[i], state.bytes());
  }
}

void AggregateStates::load(GroupId group, std::string_view state) {
  StateReader reader(state);
  read(group, reader);
  StateReader::require(reader.is_at_end());
}

AggregateName AggregateName::parse(std::string_view text) {
  using Kind = sql::Expression::Kind;
  sql::TokenStream tokens(text, 0);
  const sql::Expression call = sql::parse_table_name_or_call(tokens);
  const auto is_literal = [](const sql::Expression& parameter) {
    return parameter.kind == Kind::kLiteral;
  };
  if (tokens.peek().kind != sql::TokenKind::kEnd ||
      !std::ranges::all_of(call.arguments, is_literal) || !is_aggregate_name(call.name)) {
    fail(ErrorCode::kUnknownFunction,
         "{} is not an aggregate function, such as sum or quantile(0.9).", excerpt(text));
  }
  AggregateName function{call.name};
  for (const sql::Expression& parameter : call.arguments)
    function.parameters.push_back(parameter.value);
  return function;
}

std::string AggregateName::text() const {
  std::string text = name;
  for (const Value& parameter : parameters)
    text += (&parameter == parameters.data() ? "(" : ", ") + sql::literal_text(parameter);
  return parameters.empty() ? text : text + ')';
}

std::span<const AggregateFamily> aggregate_families() {
  static const std::array kFamilies = {
      total_aggregates(),    extreme_aggregates(),   distinct_aggregates(), uniq_aggregates(),
      quantile_aggregates(), statistic_aggregates(), list_aggregates(),     map_aggregates(),
      bit_aggregates(),      event_aggregates(),     series_aggregates()};
  return kFamilies;
}

bool is_aggregate_name(std::string_view name) {
  if (name.size() > kLongestName) return false;
  while (find_definition(name) == nullptr) {
    if (take_combinator(name) == nullptr) return false;
  }
  return true;
}

Aggregate bind_aggregate(const AggregateName& function, std::span<const DataType> arguments,
                         const Settings& settings) {
  const AggregateOrigin origin{
      .function = function, .types = {arguments.begin(), arguments.end()}, .settings = &settings};
  std::string_view name = function.name;
  if (const AggregateDefinition* definition = find_definition(name))
    return with_origin(bind_definition(*definition, function, arguments, settings), origin);
  const Combinator* combinator = take_combinator(name);
  expect(combinator != nullptr);
  return with_origin(
      combinator->bind({std::string(name), function.parameters}, arguments, settings), origin);
}

Aggregate bind_state(const DataType& state, const Settings& settings) {
  return bind_aggregate(AggregateName::parse(state.function), state.parts, settings);
}

}  // namespace tallystick
