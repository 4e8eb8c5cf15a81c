#include "plan/stored_texts.h"

#include <algorithm>
#include <string>
#include <utility>
#include "base/text.h"
#include "column/time_zone.h"
#include "plan/expression_binder.h"
#include "sql/parser.h"

namespace tallystick {
namespace {

const Settings* settings_for(const Definition& owner, BindContext& context) {
  Settings settings = context.settings();
  settings.database = owner.database;
  if (owner.engine != Engine::kView) {
    settings.session_timezone = owner.time_zone;
    settings.additional_table_filters.clear();
    settings.join_use_nulls = owner.join_use_nulls;
    settings.strict_values = settings.strict_values || owner.is_materialized();
  }
  // Kernels may refer to them.
  const auto known = std::ranges::find(context.kept_settings, settings);
  return known != context.kept_settings.end()
             ? &*known
             : &context.kept_settings.emplace_back(std::move(settings));
}

}  // namespace

StoredScope::StoredScope(const Definition& owner, BindContext& context)
    : settings_(context.stored_settings, settings_for(owner, context)),
      parameters_(context.parameters, nullptr),
      definitions_(context.definitions, nullptr),
      user_(context.user,
            owner.engine == Engine::kView || context.checks_definitions ? context.user : nullptr),
      external_tables_(context.external_tables, {}),
      hides_temporary_(context.hides_temporary, !owner.name.database.empty()) {}

std::string zone_of(const Settings& settings) {
  return settings.session_timezone.empty() ? TimeZone::local_name() : settings.session_timezone;
}

const sql::Statement& parse_stored(const std::string& text, BindContext& context) {
  auto& [key, statement] =
      *context.stored_texts.try_emplace({context.settings().database, text}).first;
  if (statement.text.empty()) statement = sql::Parser(key.second).next().value_or(sql::Statement());
  return statement;
}

BoundSelect bind_over(const sql::Select& select, const TableRead& read, BindContext& context) {
  if (!select.from && select.operands.empty()) {
    sql::Select whole = select;
    whole.from = {sql::make_name(read.table->about->name.name, read.table->about->name.database)};
    return bind_over(whole, read, context);
  }
  const Override stand_in(context.stand_in, {sql::first_table(select), read});
  // A statement may bind any number of these, one after another.
  const Override count(context.attempt.selects, context.attempt.selects);
  return bind_subquery(select, context);
}

BoundSelect bind_stored_query(const Definition& owner, const std::string& text,
                              const TableRead& read, BindContext& context) {
  const StoredScope scope(owner, context);
  const Override statement(context.statement, &parse_stored(text, context));
  const auto& select = std::get<sql::Select>(context.statement->body);
  return read.table ? bind_over(select, read, context) : bind_subquery(select, context);
}

ExpressionPtr bind_stored_value(const Definition& owner, const std::string& text,
                                const NamedValues& row, BindContext& context) {
  const StoredScope scope(owner, context);
  const Override statement(context.statement, &parse_stored("SELECT " + text, context));
  ExpressionBinder binder(nullptr, context);
  ExpressionPtr value =
      binder.bind_with(std::get<sql::Select>(context.statement->body).columns[0], row);
  if (!binder.calls().empty() || !binder.grouping_calls().empty() || !binder.unnests().empty() ||
      !binder.windows().empty())
    fail(ErrorCode::kIllegalAggregation, "{} must be one value of its row.", excerpt(text));
  return value;
}

ExpressionPtr bind_stored_value(const Definition& owner, const std::string& text,
                                BindContext& context) {
  NamedValues row;
  for (const ColumnDefinition& column : owner.columns)
    row.emplace_back(column.name, make_column(row.size(), column.type, column.name));
  return bind_stored_value(owner, text, row, context);
}

}  // namespace tallystick
