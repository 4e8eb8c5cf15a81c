#include "plan/from_binder.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/override.h"
#include "base/text.h"
#include "formats/file_source.h"
#include "formats/format.h"
#include "functions/cast.h"
#include "functions/function.h"
#include "io/held_data.h"
#include "plan/expression_binder.h"
#include "plan/kafka_tables.h"
#include "plan/sharding.h"
#include "plan/stored_texts.h"
#include "plan/system_tables.h"
#include "plan/table_binder.h"
#include "plan/table_functions.h"
#include "sql/parser.h"
#include "sql/secrets.h"

namespace tallystick {
namespace {

using SelectPtr = std::shared_ptr<const sql::Select>;

/// Nothing unless WITH has given this name to a query. That sees only what was named before it.
std::optional<BoundSelect> bind_named_table(const sql::Expression& name, BindContext& context) {
  if (name.kind != sql::Expression::Kind::kName || !name.qualifier.empty()) return std::nullopt;
  for (const Definitions* with = context.definitions; with != nullptr; with = with->outer) {
    const auto table = std::ranges::find(with->tables, name.name, &sql::Table::alias);
    if (table == with->tables.end()) continue;
    const Definitions earlier{{with->tables.begin(), table}, with->values, with->outer};
    const Override visible(context.definitions, &earlier);
    return bind_subquery(*std::get<SelectPtr>(table->source), context);
  }
  return std::nullopt;
}

std::optional<BoundSelect> bind_external_table(const sql::Expression& name, BindContext& context) {
  const auto table = std::ranges::find(context.external_tables, name.name, &ExternalTable::name);
  if (!name.qualifier.empty() || table == context.external_tables.end()) return std::nullopt;
  return bind_whole(table->open(context.query), table->name, context);
}

/// Nothing unless it is the name of a table or a view of the catalog.
std::optional<BoundSelect> bind_stored_table(const sql::Expression& name, BindContext& context) {
  if (&name == context.stand_in.first) return bind_read(context.stand_in.second, context);
  if (name.kind != sql::Expression::Kind::kName) return std::nullopt;
  if (const TableName full = context.resolve({name.qualifier, name.name});
      full.database == "system")
    return full == kDeadLetters ? bind_dead_letters(context) : std::nullopt;
  TablePtr table;
  bool is_distributed = false;
  try {
    context.require(kMayRead, {name.qualifier, name.name});
    table = context.get_table({name.qualifier, name.name});
    if (table->about->is_kafka())
      fail(ErrorCode::kNotImplemented,
           "{} is a Kafka table, which only a materialized view can read, as its first table.",
           excerpt(name.name));
    is_distributed = table->about->engine == Engine::kDistributed;
    if (const TableName holder = table->about->holder(); holder != table->about->name) {
      context.require(kMayRead, holder);
      table = context.get_table(holder);
      if (!table->about->takes_rows())
        fail(ErrorCode::kNotImplemented, "{} holds no rows of its own.", excerpt(holder.name));
    }
  } catch (const Error& error) {
    const bool may_be_path =
        error.code() == ErrorCode::kUnknownDatabase && format_of_path('.' + name.name) != nullptr;
    context.fail_at(name.position, error.code(),
                    fmt::format("{}{}", error.what(),
                                may_be_path ? " The name of a file goes in single quotes." : ""));
  }
  return table->about->engine == Engine::kView
             ? bind_stored_query(*table->about, table->about->query, {}, context)
             : bind_read({is_distributed ? table : own_share_of(table, context)}, context);
}

/// The conditions that additional_table_filters has for a table.
std::vector<std::string> filters_for(const TableName& name, const std::string& alias,
                                     const BindContext& context) {
  std::vector<std::string> conditions;
  for (const auto& [table, condition] : table_filters(context.settings())) {
    const bool is_current = name.database.empty() || name.database == context.settings().database;
    if (table == name.database + '.' + name.name || (is_current && table == name.name) ||
        (table == alias && !alias.empty()))
      conditions.push_back(condition);
  }
  return conditions;
}

void add_table_filter(const std::string& text, BoundSelect& table, BindContext& context) {
  const Override statement(context.statement,
                           &parse_stored("SELECT 1 WHERE (" + text + "\n)", context));
  const std::optional<sql::Expression>& condition =
      std::get<sql::Select>(context.statement->body).where;
  if (!condition) fail(ErrorCode::kSyntaxError, "{} is not one condition.", excerpt(text));
  NamedValues row;
  for (const BoundColumn& column : table.columns)
    row.emplace_back(column.about.name, column.column);
  ExpressionBinder binder(nullptr, context);
  const ExpressionPtr value = binder.bind_with(*condition, row);
  if (!binder.calls().empty() || !binder.unnests().empty() || !binder.windows().empty() ||
      !binder.lookups().empty())
    fail(ErrorCode::kIllegalAggregation, "The filter {} must be one value of its row.",
         excerpt(text));
  table.plan.add(FilterStep{as_condition(value, *condition, context)});
}

class FromBinder {
 public:
  FromBinder(const sql::Select& select, BindContext& context, Scope& scope)
      : select_(select), context_(context), scope_(scope) {}

  void operator()(const sql::Join& written) {
    using enum sql::Join::Kind;
    using enum sql::Join::Strictness;
    const std::size_t first_right = bind_table(written.table, context_, scope_);
    Scope::Join join{
        {}, nullptr, written.position, written.kind == kRight && written.strictness != kAll};
    JoinStep& step = join.step;
    step.keeps_left =
        (written.kind == kLeft || written.kind == kFull) && written.strictness != kSemi;
    step.keeps_right =
        (written.kind == kRight || written.kind == kFull) && written.strictness != kSemi;
    step.fills_nulls = context_.settings().join_use_nulls;
    constexpr std::array kMatches = {JoinMatches::kAll, JoinMatches::kFirst, JoinMatches::kFirst,
                                     JoinMatches::kNone, JoinMatches::kNearest};
    step.matches = written.kind == kInner && written.strictness == kAny
                       ? JoinMatches::kFirstOnce
                       : kMatches[static_cast<int>(written.strictness)];

    if (written.on) join.condition = as_condition(bind(*written.on, "ON"), *written.on, context_);
    const std::size_t end_right = scope_.entries().size();
    for (const sql::Expression& name : written.using_names) {
      const std::optional left = scope_.find_between(name.name, 0, first_right);
      const std::optional right = scope_.find_between(name.name, first_right, end_right);
      if (!left || !right) {
        context_.fail_at(name.position, ErrorCode::kUnknownIdentifier,
                         fmt::format("The {} side of the join has no column {}.",
                                     left ? "right" : "left", excerpt(name.name)));
      }
      JoinStep::Key key = shared_key(scope_.column_of(*left), scope_.column_of(*right), name);
      scope_.hide(*right);
      if (written.strictness == kAsof && &name == &written.using_names.back()) {
        join.condition = make_call("greaterOrEquals", {key.left, key.right}, context_.settings());
        break;
      }
      scope_.hide(*left);
      key.column = context_.new_column(key.left->type, scope_.entries()[*left].about.name);
      scope_.add_column(key.column, step.keys.size());
      step.keys.push_back(std::move(key));
    }
    scope_.join(std::move(join));
  }

  void operator()(const sql::ArrayJoin& written) {
    UnnestStep step{{}, written.is_left};
    for (sql::Expression array : written.arrays) {
      const std::string alias = std::exchange(array.alias, {});
      if (alias.empty() && array.kind != sql::Expression::Kind::kName)
        context_.fail_at(array.position, ErrorCode::kSyntaxError,
                         "An expression in ARRAY JOIN needs an alias.");
      const ExpressionPtr value = as_array(bind(array, "ARRAY JOIN"), array, context_);
      step.arrays.push_back(
          {context_.new_column(value->type.parts[0], alias.empty() ? array.name : alias), value});
    }
    for (std::size_t i = 0; i < step.arrays.size(); ++i) {
      const sql::Expression& array = written.arrays[i];
      const std::optional entry = array.alias.empty() || array.alias == array.name
                                      ? scope_.find(array, false)
                                      : std::nullopt;
      entry ? scope_.replace(*entry, step.arrays[i].column)
            : scope_.add_column(step.arrays[i].column, std::nullopt);
    }
    scope_.unnest(std::move(step));
  }

 private:
  /// An alias has a value of its own here, since a join may change the columns in it.
  ExpressionPtr bind(const sql::Expression& expression, std::string_view place) {
    ExpressionBinder binder(&scope_, context_);
    binder.learn_aliases(select_);
    ExpressionPtr value = binder.bind_per_row(expression, place);
    if (!binder.lookups().empty())
      context_.fail_at(
          expression.position, ErrorCode::kNotImplemented,
          fmt::format(
              "A subquery that uses a column of the query around it is not supported in {}.",
              place));
    if (!binder.unnests().empty())
      context_.fail_at(expression.position, ErrorCode::kNotImplemented,
                       fmt::format("arrayJoin is not supported in {}.", place));
    return value;
  }

  [[nodiscard]] JoinStep::Key shared_key(const ExpressionPtr& left, const ExpressionPtr& right,
                                         const sql::Expression& name) const {
    const std::optional<DataType> type = widened_type(left->type, right->type);
    if (!type) {
      context_.fail_at(name.position, ErrorCode::kNoCommonType,
                       fmt::format("{} is {} on the left and {} on the right. Convert one of them.",
                                   excerpt(name.name), left->type.name(), right->type.name()));
    }
    return {make_widened(left, *type, context_.settings()),
            make_widened(right, *type, context_.settings())};
  }

  const sql::Select& select_;
  BindContext& context_;
  Scope& scope_;
};

}  // namespace

std::size_t bind_table(const sql::Table& table, BindContext& context, Scope& scope) {
  const auto* written = std::get_if<sql::Expression>(&table.source);
  sql::Expression given;
  if (written != nullptr && written->kind == sql::Expression::Kind::kParameter) {
    given = sql::make_name(parameter_text(*written, context));
    given.position = written->position;
    written = &given;
  }
  std::optional<BoundSelect> subquery =
      written != nullptr ? bind_named_table(*written, context)
                         : bind_subquery(*std::get<SelectPtr>(table.source), context);
  if (!subquery && written->kind == sql::Expression::Kind::kName) {
    const TableName name = context.resolve({written->qualifier, written->name});
    subquery = bind_external_table(*written, context);
    if (!subquery) subquery = bind_stored_table(*written, context);
    for (const std::string& condition : filters_for(name, table.alias, context)) {
      if (!subquery) subquery = bind_whole(bind_source(*written, context), name.text(), context);
      add_table_filter(condition, *subquery, context);
    }
    for (const std::string& other : {name.name, name.database + '.' + name.name})
      scope.add_other_name(other, table.alias.empty() ? name.name : table.alias);
  }
  const bool goes_by_name =
      table.alias.empty() && written != nullptr && written->kind == sql::Expression::Kind::kName;
  if (scope.has_alias(table.alias))
    fail(ErrorCode::kAmbiguousAlias, "Two tables have the alias {}.", excerpt(table.alias));
  const std::string& alias = goes_by_name ? written->name : table.alias;
  if (subquery) return scope.add_table(std::move(*subquery), alias);
  return scope.add_table(bind_source(*written, context),
                         written->name == "values" || written->name == "format"
                             ? written->name
                             : (written->qualifier.empty() ? "" : written->qualifier + '.') +
                                   sql::without_keys(sql::to_text(*written)),
                         alias);
}

Scope bind_from(const sql::Select& select, BindContext& context) {
  Scope scope(context);
  select.from ? bind_table(*select.from, context, scope)
              : scope.add_table(make_system_table("one", context), "system.one", "");
  for (const auto& link : select.joins) std::visit(FromBinder(select, context, scope), link);
  return scope;
}

}  // namespace tallystick
