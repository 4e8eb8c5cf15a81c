#include "plan/expression_binder.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "aggregates/library.h"
#include "base/hash.h"
#include "base/override.h"
#include "base/text.h"
#include "functions/cast.h"
#include "functions/function.h"
#include "plan/matchers.h"
#include "plan/subqueries.h"
#include "plan/table_binder.h"
#include "plan/window_binder.h"

namespace tallystick {
namespace {

using Kind = sql::Expression::Kind;

/// Through aliases, an expression can be deeper than the parser saw.
constexpr std::size_t kDeepestBinding = 2500;
constexpr std::size_t kMostListedColumns = 12;

/// Whether what follows IN is a list of such values, and not just one.
bool is_list_for(const DataType& type, const sql::Expression& written) {
  if (!written.is_call_of("tuple") && !written.is_call_of("array")) return false;
  const bool is_alike = type.is_nested() && written.name == (type.is_tuple() ? "tuple" : "array");
  return !is_alike || std::ranges::all_of(written.arguments, [&](const sql::Expression& member) {
    return member.is_call_of(written.name);
  });
}

}  // namespace

void BindContext::fail_at(sql::Position position, ErrorCode code, std::string_view message) const {
  fail(code, "{}{}", message, sql::point_at(statement->text, position));
}

const std::string& parameter_text(const sql::Expression& parameter, const BindContext& context) {
  if (context.parameters == nullptr)
    context.fail_at(parameter.position, ErrorCode::kNotImplemented,
                    "Parameters in a view or a default are not supported.");
  const auto given = context.parameters->find(parameter.name);
  if (given == context.parameters->end())
    context.fail_at(parameter.position, ErrorCode::kUnknownQueryParameter,
                    fmt::format("The parameter {0} has no value. Give it as --param_{0}=VALUE.",
                                printable(parameter.name)));
  return given->second;
}

ExpressionPtr as_condition(const ExpressionPtr& value, const sql::Expression& written,
                           const BindContext& context) {
  if (!value->type.is_number() && !value->type.is_nothing()) {
    context.fail_at(
        written.position, ErrorCode::kIllegalFilterType,
        fmt::format("A condition must be a number, but this is {}.", value->type.name()));
  }
  if (value->type.physical() == Physical::kUInt8) return value;
  return make_cast(value, DataType(TypeId::kBool).or_null(value->type.nullable),
                   CastMode::kImplicit, context.settings());
}

void ExpressionBinder::learn_aliases(const sql::Select& select) {
  select_ = &select;
  for (const sql::Expression& value : select.named_values) learn_aliases(value);
  sql::for_each_expression(
      select, [this](const sql::Expression& expression) { learn_aliases(expression); });
}

void ExpressionBinder::learn_aliases(const sql::Expression& expression) {
  for (const sql::Expression& argument : expression.arguments) {
    if (!expression.is_call_of("lambda")) learn_aliases(argument);
  }
  if (expression.alias.empty()) return;
  const auto [known, is_new] = aliases_.emplace(expression.alias, Alias{&expression, nullptr});
  if (!is_new && sql::to_text(*known->second.definition) != sql::to_text(expression)) {
    context_.fail_at(expression.position, ErrorCode::kAmbiguousAlias,
                     fmt::format("The alias {} stands for two different expressions.",
                                 excerpt(expression.alias)));
  }
}

ExpressionPtr ExpressionBinder::bind(const sql::Expression& expression) {
  std::size_t& depth = context_.attempt.expression_depth;
  const Override deeper(depth, depth + 1);
  if (depth > kDeepestBinding) {
    context_.fail_at(
        expression.position, ErrorCode::kQueryTooDeep,
        fmt::format("With its aliases written out, an expression may have at most {} levels.",
                    kDeepestBinding));
  }
  return aliases_.contains(expression.alias) && locals_.empty()
             ? bind_alias(expression.alias, expression.position)
             : bind_unaliased(expression);
}

ExpressionPtr ExpressionBinder::bind_with(const sql::Expression& expression, Locals locals) {
  const Override named(locals_, std::move(locals));
  return bind(expression);
}

ExpressionPtr ExpressionBinder::bind_per_row(const sql::Expression& expression,
                                             std::string_view place) {
  const Override per_row(is_per_row_, true);
  ExpressionPtr bound = bind(expression);
  refuse_windows(bound, expression.position, place);
  for_each_column(*bound, [&](const Expression& column) {
    if (!is_aggregate(column.column)) return;
    context_.fail_at(expression.position, ErrorCode::kIllegalAggregation,
                     fmt::format("The aggregate {} cannot stand in {}.{}", printable(column.name),
                                 place, place == "WHERE" ? " Use HAVING." : ""));
  });
  return bound;
}

ExpressionPtr ExpressionBinder::bind_constant(const sql::Expression& expression,
                                              std::string_view what) {
  ExpressionPtr bound = bind(expression);
  if (!bound->is_literal())
    context_.fail_at(expression.position, ErrorCode::kBadArguments,
                     fmt::format("{} must be a constant.", what));
  return bound;
}

std::uint64_t ExpressionBinder::bind_count(const sql::Expression& expression,
                                           std::string_view what) {
  const ExpressionPtr constant = bind_constant(expression, what);
  const ExpressionPtr count = constant->type.is_number()
                                  ? convert_exactly(constant, TypeId::kUInt64, context_.settings())
                                  : nullptr;
  if (!count)
    context_.fail_at(expression.position, ErrorCode::kBadArguments,
                     fmt::format("{} must be a whole number, 0 or more.", what));
  return std::get<std::uint64_t>(count->value);
}

bool ExpressionBinder::has_aggregate(const Expression& expression) const {
  bool found = false;
  for_each_column(expression,
                  [&](const Expression& column) { found = found || is_aggregate(column.column); });
  return found;
}

ExpressionPtr ExpressionBinder::bind_unaliased(const sql::Expression& expression) {
  switch (expression.kind) {
    case Kind::kLiteral:
      return make_literal(expression.value);
    case Kind::kBool:
      return make_literal(expression.value, TypeId::kBool);
    case Kind::kName:
      return bind_name(expression);
    case Kind::kParameter:
      return bind_parameter(expression);
    case Kind::kStar:
      context_.fail_at(expression.position, ErrorCode::kSyntaxError,
                       "* can stand only in the list of SELECT, in count(*), or in a function that "
                       "is no aggregate.");
    case Kind::kSubquery:
      return bind_scalar_subquery(expression, *this, context_);
    case Kind::kCall:
      break;
  }
  return bind_call(expression);
}

ExpressionPtr ExpressionBinder::bind_call(const sql::Expression& call) {
  const std::vector<sql::Expression>& arguments = call.arguments;
  if (call.window) return bind_window_call(call);
  if (equal_ignoring_case(call.name, "grouping")) return bind_grouping_call(call);
  if (equal_ignoring_case(call.name, "arrayJoin")) return bind_array_join(call);
  if (equal_ignoring_case(call.name, "exists") && arguments.size() == 1 && arguments[0].subquery)
    return bind_exists(*arguments[0].subquery, *this, context_);
  if ((call.name == "in" || call.name == "notIn") && arguments.size() == 2) {
    if (ExpressionPtr membership = bind_in(call)) return membership;
  }
  if (const sql::Expression* lambda = find_lambda(call.name))
    return bind_lambda_call(call, *lambda);
  if (!arguments.empty() && arguments[0].is_call_of("lambda"))
    return bind_with_lambda(call, arguments[0]);
  if (const sql::Expression* lambda = !arguments.empty() && arguments[0].kind == Kind::kName
                                          ? find_lambda(arguments[0].name)
                                          : nullptr)
    return bind_with_lambda(call, *lambda);
  return is_aggregate_name(call.name) ? bind_aggregate_call(call) : bind_function(call);
}

ExpressionPtr ExpressionBinder::bind_alias(const std::string& name, sql::Position position) {
  Alias& alias = aliases_.at(name);
  if (alias.is_being_bound) {
    context_.fail_at(position, ErrorCode::kCyclicAliases,
                     fmt::format("The alias {} is defined through itself.", excerpt(name)));
  }
  if (!alias.value) {
    const Override being_bound(alias.is_being_bound, true);
    const Override innermost(innermost_alias_, name);
    const Override per_row(is_per_row_, false);
    const Override no_locals(locals_, {});
    alias.value = bind_unaliased(*alias.definition);
  }
  return alias.value;
}

ExpressionPtr ExpressionBinder::bind_name(const sql::Expression& name) {
  for (const auto& [local, value] : locals_ | std::views::reverse) {
    if (name.qualifier.empty() && local == name.name) return value;
  }
  const auto alias = name.qualifier.empty() && name.name != innermost_alias_
                         ? aliases_.find(name.name)
                         : aliases_.end();
  if (alias == aliases_.end()) {
    if (ExpressionPtr column = bind_column(name, false)) return column;
    if (ExpressionPtr field = bind_field(name)) return field;
    if (ExpressionPtr outer = bind_outer_name(name)) return outer;
    if (ExpressionPtr column = outer_ != nullptr ? outer_->bind_column(name, false) : nullptr) {
      outer_columns_.insert(column->column);
      return column;
    }
    fail_unknown_name(name);
  }
  // Where an aggregate cannot stand, the x of `sum(x) AS x, avg(x)` can only mean the column.
  if (is_per_row_ && alias->second.is_being_bound) {
    if (ExpressionPtr column = bind_column(name, true)) return column;
  }
  ExpressionPtr value = bind_alias(name.name, name.position);
  if (is_per_row_ && has_aggregate(*value)) {
    if (ExpressionPtr column = bind_column(name, true)) return column;
  }
  return value;
}

ExpressionPtr ExpressionBinder::bind_column(const sql::Expression& name, bool exactly) {
  if (scope_ == nullptr) return nullptr;
  const std::optional<std::size_t> found = scope_->find(name, exactly);
  return found ? scope_->column_of(*found) : nullptr;
}

/// Null unless a WITH around this query has given the name.
ExpressionPtr ExpressionBinder::bind_outer_name(const sql::Expression& name) {
  for (const Definitions* with = context_.definitions; with != nullptr && name.qualifier.empty();
       with = with->outer) {
    const auto value = std::ranges::find(with->values, name.name, &sql::Expression::alias);
    if (value == with->values.end()) continue;
    const Definitions earlier{with->tables, {with->values.begin(), value}, with->outer};
    const Override visible(context_.definitions, &earlier);
    const Override no_locals(locals_, {});
    ExpressionPtr& known = outer_values_[&*value];
    if (!known) known = bind_unaliased(*value);
    return known;
  }
  return nullptr;
}

/// Null unless the name's qualifier is a tuple.
ExpressionPtr ExpressionBinder::bind_field(const sql::Expression& name) {
  sql::Expression head;
  head.name = name.qualifier.substr(0, name.qualifier.find('.'));
  const bool is_of_table =
      scope_ != nullptr && scope_->has_table(head.name) && head.name != name.qualifier;
  if (!aliases_.contains(head.name) && !is_of_table &&
      std::ranges::count(locals_ | std::views::keys, head.name) == 0 &&
      (scope_ == nullptr || head.name.empty() || !scope_->find(head, false)))
    return nullptr;
  sql::Expression whole = name;
  const std::size_t dot = name.qualifier.rfind('.');
  whole.alias.clear();
  whole.name = name.qualifier.substr(dot + 1);
  whole.qualifier.resize(dot == std::string::npos ? 0 : dot);
  const ExpressionPtr tuple = bind(whole);
  // ClickHouse's subcolumns.
  const DataType& type = tuple->type;
  if (type.is_map() && (name.name == "keys" || name.name == "values"))
    return make_call(name.name == "keys" ? "mapKeys" : "mapValues", {tuple}, context_.settings());
  if ((type.is_map() || type.is_array()) && name.name == "size0")
    return make_call("length", {tuple}, context_.settings());
  if (type.nullable && !type.is_tuple() && name.name == "null")
    return make_call("isNull", {tuple}, context_.settings());
  if (!type.is_tuple()) return nullptr;
  try {
    return make_call("tupleElement", {tuple, make_literal(name.name)}, context_.settings());
  } catch (const Error& error) {
    fail_call(error, name, {});
  }
}

ExpressionPtr ExpressionBinder::bind_parameter(const sql::Expression& parameter) {
  const std::string& given = parameter_text(parameter, context_);
  if (parameter.value == Value("Identifier")) {
    sql::Expression name = sql::make_name(given);
    name.position = parameter.position;
    return bind_name(name);
  }
  try {
    const DataType type = DataType::parse(std::get<std::string>(parameter.value));
    if (type.nullable && given == "\\N") return make_literal({}, type);
    // As a field of TabSeparated, where the strings within an array have quotes and escapes of
    // their own.
    std::string text;
    for (std::string_view rest = given; !rest.empty();) {
      const bool is_escape = !type.is_nested() && rest.size() > 1 && rest[0] == '\\';
      if (!is_escape) text += rest[0];
      rest.remove_prefix(is_escape ? append_unescaped(rest, text) : 1);
    }
    return make_data_cast(make_literal(text), type, context_.settings());
  } catch (const Error& error) {
    fail_call(error, parameter, {});
  }
}

ExpressionPtr ExpressionBinder::bind_function(const sql::Expression& call) {
  if (find_function(call.name) == nullptr) fail_unknown_function(call);
  if (!call.parameters.empty())
    context_.fail_at(call.position, ErrorCode::kBadArguments,
                     fmt::format("{} takes no parameters.", call.name));
  std::vector<ExpressionPtr> arguments;
  for (const sql::Expression& argument : call.arguments) {
    if (argument.kind == Kind::kStar && scope_ != nullptr) {
      for (const auto& [about, column] : bind_matcher(argument, *scope_, *this, context_)) {
        if (about.refusal) throw Error(*about.refusal);
        arguments.push_back(column);
      }
      continue;
    }
    const bool is_list = !arguments.empty() && (call.name == "in" || call.name == "notIn") &&
                         is_list_for(arguments[0]->type, argument);
    for (const sql::Expression& member :
         is_list ? std::span(argument.arguments) : std::span(&argument, 1))
      arguments.push_back(bind(member));
  }
  if (const std::string name = to_lower(call.name);
      name.starts_with("less") || name.starts_with("great") || name == "least") {
    for (const ExpressionPtr& argument : arguments) check_orderable(argument, call.position);
  }
  try {
    return make_call(call.name, arguments, context_.settings());
  } catch (const Error& error) {
    fail_call(error, call, arguments);
  }
}

AggregateName ExpressionBinder::bind_aggregate_name(const sql::Expression& call) {
  AggregateName function{call.name};
  for (const sql::Expression& written : call.parameters) {
    const ExpressionPtr constant = bind_constant(written, "A parameter");
    Value& value = function.parameters.emplace_back(constant->value);
    if (const auto* whole = std::get_if<std::int64_t>(&value); whole != nullptr && *whole >= 0)
      value = static_cast<std::uint64_t>(*whole);
    if (!constant->type.is_number() && !is_null(value))
      value = make_call("toString", {constant}, context_.settings())->value;
  }
  return function;
}

ExpressionPtr ExpressionBinder::bind_grouping_call(const sql::Expression& call) {
  check_argument_count(call.name, call.arguments.size(), 1, 64);
  GroupingCall bound{context_.new_column(TypeId::kUInt64, sql::to_text(call)), {}, call.position};
  for (const sql::Expression& key : call.arguments)
    bound.keys.push_back(bind_per_row(key, "grouping()"));
  aggregate_columns_.insert(bound.column->column);
  return grouping_calls_.emplace_back(std::move(bound)).column;
}

AggregateStep::Call ExpressionBinder::resolve_aggregate(const sql::Expression& call) {
  const AggregateName function = bind_aggregate_name(call);
  const std::string identity = to_lower(call.name);
  AggregateStep::Call bound{.function = function.text()};
  std::vector<DataType> types;
  for (const sql::Expression& argument : call.arguments) {
    if (argument.kind == Kind::kStar && identity.starts_with("count") &&
        !identity.starts_with("countdistinct"))
      continue;
    ExpressionPtr& value = bound.arguments.emplace_back(
        call.window ? bind(argument) : bind_per_row(argument, "another aggregate"));
    refuse_lambda_parameters(value, call);
    if (&argument == &call.arguments.back() && call.name.ends_with("If") &&
        value->type.is_number()) {
      value = make_cast(value, DataType(TypeId::kBool).or_null(value->type.nullable),
                        CastMode::kImplicit, context_.settings());
    }
    types.push_back(value->type);
  }
  if (!types.empty() && (identity.starts_with("min") || identity.starts_with("max")))
    check_orderable(bound.arguments[0], call.position);
  if (types.size() > 1 && identity.starts_with("argm"))
    check_orderable(bound.arguments[1], call.position);
  try {
    bound.aggregate = bind_aggregate(function, types, context_.settings());
  } catch (const Error& error) {
    fail_call(error, call, bound.arguments);
  }
  if (identity == "sum" && !call.window) use_exact_totals(bound, context_);
  return bound;
}

ExpressionPtr ExpressionBinder::bind_aggregate_call(const sql::Expression& call) {
  AggregateStep::Call bound = resolve_aggregate(call);
  const std::string identity =
      AggregateName{to_lower(call.name), bind_aggregate_name(call).parameters}.text();
  std::uint64_t hash = 0;
  for (const ExpressionPtr& argument : bound.arguments) hash = Hasher()(hash, argument->hash);
  const auto [first, last] = calls_by_hash_.equal_range(hash);
  for (const auto& [known, index] : std::ranges::subrange(first, last) | std::views::values) {
    if (known == identity &&
        std::ranges::equal(calls_[index].arguments, bound.arguments, SameExpression()))
      return calls_[index].column;
  }
  bound.column = context_.new_column(bound.aggregate.result, sql::to_text(call));
  aggregate_columns_.insert(bound.column->column);
  calls_by_hash_.emplace(hash, std::pair(identity, calls_.size()));
  return calls_.emplace_back(std::move(bound)).column;
}

void ExpressionBinder::check_orderable(const ExpressionPtr& value, sql::Position position) const {
  if (scope_ == nullptr || !value->is_column() || !value->type.is_string()) return;
  const auto origin = std::ranges::find(scope_->entries(), value, &Scope::Entry::column);
  if (origin != scope_->entries().end() && origin->about.is_unclear) {
    context_.fail_at(position, ErrorCode::kIllegalArgumentType,
                     origin->about.note + " To order it as text, declare it as String.");
  }
}

void ExpressionBinder::fail_unknown_name(const sql::Expression& name) const {
  std::vector<std::string_view> candidates;
  std::string listed;
  for (const Scope::Entry& entry :
       scope_ != nullptr ? scope_->entries() : std::span<const Scope::Entry>()) {
    candidates.push_back(entry.about.name);
    if (entry.about.is_virtual || candidates.size() > kMostListedColumns + 1) continue;
    listed += listed.empty() ? " The columns are " : ", ";
    listed += candidates.size() > kMostListedColumns ? "and more" : excerpt(entry.about.name);
  }
  for (const std::string& alias : aliases_ | std::views::keys) {
    if (alias != innermost_alias_) candidates.push_back(alias);
  }
  const std::string whole = name.qualifier.empty() ? name.name : name.qualifier + '.' + name.name;
  if (context_.attempt.expression_subqueries > 0)
    listed +=
        ". Using a column of the query around a subquery is supported only in its WHERE, and not "
        "after IN";
  const std::string nearest = suggestion(name.name, candidates);
  if (const std::string_view text = context_.statement->text;
      nearest.empty() &&
      text.substr(std::min(name.position, text.size())).starts_with('"' + name.name + '"'))
    listed += ". Double quotes are for names, and a string goes in single ones";
  context_.fail_at(name.position, ErrorCode::kUnknownIdentifier,
                   fmt::format("There is no column {}.{}", excerpt(whole),
                               !nearest.empty() || listed.empty() ? nearest : listed + '.'));
}

void ExpressionBinder::fail_unknown_function(const sql::Expression& call) const {
  if (find_window_function(call.name) != nullptr)
    context_.fail_at(call.position, ErrorCode::kBadArguments,
                     fmt::format("{} needs OVER.", call.name));
  if (call.name == "untuple")
    context_.fail_at(call.position, ErrorCode::kBadArguments,
                     "untuple can only stand by itself in the list of SELECT.");
  if (call.name == "lambda")
    context_.fail_at(call.position, ErrorCode::kBadArguments,
                     "A lambda can only be the first argument of a function such as arrayMap.");
  for (const std::string_view later : {"Resample", "ArgMin", "ArgMax"}) {
    if (call.name.ends_with(later) &&
        is_aggregate_name(call.name.substr(0, call.name.size() - later.size()))) {
      context_.fail_at(call.position, ErrorCode::kNotImplemented,
                       fmt::format("The combinator -{} is not supported.", later));
    }
  }
  std::vector<std::string_view> candidates;
  for (const AggregateFamily& family : aggregate_families()) {
    for (const AggregateDefinition& definition : family.definitions)
      candidates.push_back(definition.name());
  }
  for (const FunctionFamily& family : function_families()) {
    for (const FunctionDefinition& definition : family.definitions) {
      for (const auto name : definition.names | std::views::split(' '))
        candidates.emplace_back(name.begin(), name.end());
    }
  }
  context_.fail_at(call.position, ErrorCode::kUnknownFunction,
                   fmt::format("The function {} is unknown or not supported.{}", excerpt(call.name),
                               suggestion(call.name, candidates)));
}

void ExpressionBinder::fail_call(const Error& error, const sql::Expression& call,
                                 std::span<const ExpressionPtr> arguments) const {
  std::string message = error.what();
  if (error.code() == ErrorCode::kIllegalArgumentType || error.code() == ErrorCode::kNoCommonType ||
      error.code() == ErrorCode::kTypeMismatch) {
    for (const Scope::Entry& entry :
         scope_ != nullptr ? scope_->entries() : std::span<const Scope::Entry>()) {
      if (!entry.about.note.empty() && std::ranges::count(arguments, entry.column) > 0)
        message += ' ' + entry.about.note;
    }
  }
  context_.fail_at(call.position, error.code(), message);
}

}  // namespace tallystick
