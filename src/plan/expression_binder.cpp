#include "plan/expression_binder.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "aggregates/library.h"
#include "base/hash.h"
#include "base/text.h"
#include "functions/cast.h"
#include "functions/function.h"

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

/// Gives a variable another value until the end of the block.
template <typename T>
class Override {
 public:
  Override(T& variable, std::type_identity_t<T> value)
      : variable_(variable), old_(std::exchange(variable, value)) {}
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;
  ~Override() { variable_ = old_; }

 private:
  T& variable_;
  T old_;
};

}  // namespace

void BindContext::fail_at(sql::Position position, ErrorCode code, std::string_view message) const {
  fail(code, "{}{}", message, sql::point_at(statement.text, position));
}

void ExpressionBinder::learn_aliases(const sql::Expression& expression) {
  for (const sql::Expression& argument : expression.arguments) learn_aliases(argument);
  if (expression.alias.empty()) return;
  const auto [known, is_new] = aliases_.emplace(expression.alias, Alias{&expression, nullptr});
  if (!is_new && sql::to_text(*known->second.definition) != sql::to_text(expression)) {
    context_.fail_at(expression.position, ErrorCode::kAmbiguousAlias,
                     fmt::format("The alias {} stands for two different expressions.",
                                 excerpt(expression.alias)));
  }
}

ExpressionPtr ExpressionBinder::bind(const sql::Expression& expression) {
  const Override deeper(depth_, depth_ + 1);
  if (depth_ > kDeepestBinding) {
    context_.fail_at(
        expression.position, ErrorCode::kQueryTooDeep,
        fmt::format("With its aliases written out, an expression may have at most {} levels.",
                    kDeepestBinding));
  }
  return aliases_.contains(expression.alias) ? bind_alias(expression.alias, expression.position)
                                             : bind_unaliased(expression);
}

ExpressionPtr ExpressionBinder::bind_per_row(const sql::Expression& expression,
                                             std::string_view place) {
  const Override per_row(is_per_row_, true);
  ExpressionPtr bound = bind(expression);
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
                       "* can stand only in the list of SELECT, or in count(*).");
    case Kind::kCall:
      break;
  }
  if (equal_ignoring_case(expression.name, "grouping")) return bind_grouping_call(expression);
  return is_aggregate_name(expression.name) ? bind_aggregate_call(expression)
                                            : bind_function(expression);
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
    alias.value = bind_unaliased(*alias.definition);
  }
  return alias.value;
}

ExpressionPtr ExpressionBinder::bind_name(const sql::Expression& name) {
  const auto alias = name.qualifier.empty() && name.name != innermost_alias_
                         ? aliases_.find(name.name)
                         : aliases_.end();
  if (alias == aliases_.end()) {
    if (ExpressionPtr column = bind_column(name, false)) return column;
    if (ExpressionPtr field = bind_field(name)) return field;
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
  const bool is_qualified = name.qualifier.empty() || name.qualifier == scope_->alias;
  const std::optional<std::size_t> found =
      scope_->find(is_qualified ? name.name : name.qualifier + '.' + name.name, exactly);
  if (!found) return nullptr;
  scope_->use({&*found, 1});
  const Scope::Entry& entry = scope_->entries()[*found];
  if (entry.about.refusal) throw Error(*entry.about.refusal);
  return entry.column;
}

/// Null unless the name's qualifier is a tuple.
ExpressionPtr ExpressionBinder::bind_field(const sql::Expression& name) {
  const std::string head = name.qualifier.substr(0, name.qualifier.find('.'));
  const bool is_of_table = scope_ != nullptr && head == scope_->alias && head != name.qualifier;
  if (!aliases_.contains(head) && !is_of_table &&
      (scope_ == nullptr || head.empty() || !scope_->find(head, false)))
    return nullptr;
  sql::Expression whole = name;
  const std::size_t dot = name.qualifier.rfind('.');
  whole.alias.clear();
  whole.name = name.qualifier.substr(dot + 1);
  whole.qualifier.resize(dot == std::string::npos ? 0 : dot);
  const ExpressionPtr tuple = bind(whole);
  if (!tuple->type.is_tuple()) return nullptr;
  try {
    return make_call("tupleElement", {tuple, make_literal(name.name)}, context_.settings());
  } catch (const Error& error) {
    fail_call(error, name, {});
  }
}

ExpressionPtr ExpressionBinder::bind_parameter(const sql::Expression& parameter) {
  const auto given = context_.parameters.find(parameter.name);
  if (given == context_.parameters.end()) {
    context_.fail_at(parameter.position, ErrorCode::kUnknownQueryParameter,
                     fmt::format("The parameter {0} has no value. Give it as --param_{0}=VALUE.",
                                 printable(parameter.name)));
  }
  try {
    const DataType type = DataType::parse(std::get<std::string>(parameter.value));
    if (type.nullable && given->second == "\\N") return make_literal({}, type);
    return make_data_cast(make_literal(given->second), type, context_.settings());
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
    const bool is_list = !arguments.empty() && (call.name == "in" || call.name == "notIn") &&
                         is_list_for(arguments[0]->type, argument);
    for (const sql::Expression& member :
         is_list ? std::span(argument.arguments) : std::span(&argument, 1))
      arguments.push_back(bind(member));
  }
  if (call.name.starts_with("less") || call.name.starts_with("great") || call.name == "least") {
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

ExpressionPtr ExpressionBinder::bind_aggregate_call(const sql::Expression& call) {
  const AggregateName function = bind_aggregate_name(call);
  const std::string identity = AggregateName{to_lower(call.name), function.parameters}.text();
  AggregateStep::Call bound;
  std::vector<DataType> types;
  std::uint64_t hash = 0;
  for (const sql::Expression& argument : call.arguments) {
    if (argument.kind == Kind::kStar && identity.starts_with("count") &&
        !identity.starts_with("countdistinct"))
      continue;
    ExpressionPtr& value =
        bound.arguments.emplace_back(bind_per_row(argument, "another aggregate"));
    if (&argument == &call.arguments.back() && call.name.ends_with("If") &&
        value->type.is_number()) {
      value = make_cast(value, DataType(TypeId::kBool).or_null(value->type.nullable),
                        CastMode::kImplicit, context_.settings());
    }
    types.push_back(value->type);
    hash = Hasher()(hash, value->hash);
  }
  if (!types.empty() && (identity.starts_with("min") || identity.starts_with("max")))
    check_orderable(bound.arguments[0], call.position);
  if (types.size() > 1 && identity.starts_with("argm"))
    check_orderable(bound.arguments[1], call.position);
  const auto [first, last] = calls_by_hash_.equal_range(hash);
  for (const auto& [known, index] : std::ranges::subrange(first, last) | std::views::values) {
    if (known == identity &&
        std::ranges::equal(calls_[index].arguments, bound.arguments, SameExpression()))
      return calls_[index].column;
  }
  try {
    bound.aggregate = bind_aggregate(function, types, context_.settings());
  } catch (const Error& error) {
    fail_call(error, call, bound.arguments);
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
  const std::string nearest = suggestion(name.name, candidates);
  context_.fail_at(name.position, ErrorCode::kUnknownIdentifier,
                   fmt::format("There is no column {}.{}", excerpt(whole),
                               !nearest.empty() || listed.empty() ? nearest : listed + '.'));
}

void ExpressionBinder::fail_unknown_function(const sql::Expression& call) const {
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
