#include "engine/tables.h"

#include <unordered_set>

#include "base/override.h"
#include "base/text.h"
#include "engine/insert.h"

namespace tallystick {

namespace {

void check_names(const Table& table) {
  std::unordered_set<std::string_view> names;
  for (const sql::ColumnDefinition& column : table.columns) {
    if (!names.insert(column.name).second)
      fail(ErrorCode::kDuplicateColumn, "Two columns are named {}.", excerpt(column.name));
  }
}

/// Checks the defaults, and gives a column without a type that of its default.
void settle_types(Table& table, BindContext& context) {
  Schema plain;
  for (const sql::ColumnDefinition& column : table.columns) {
    if (column.default_text.empty()) plain.push_back({column.name, column.type});
  }
  const std::vector<ExpressionPtr> values = bind_row(table, plain, context);
  for (std::size_t i = 0; i < values.size(); ++i) table.columns[i].type = values[i]->type;
}

}  // namespace

void create_table(const sql::Create& create, BindContext& context) {
  check_database(create.table.database);
  Table table{create.table.name, create.is_temporary, create.columns,
              std::string(create.view_text)};
  if (!create.replaces && context.catalog.has_one_like(table)) {
    if (create.if_not_exists) return;
    fail(ErrorCode::kTableExists, "The table {} exists already.", excerpt(table.name));
  }
  if (create.like) table.columns = context.catalog.get(*create.like).columns;
  std::optional<Query> query;
  if (create.select) {
    const Override parameters(context.parameters, table.is_view() ? nullptr : context.parameters);
    query = to_query(bind_subquery(*create.select, context));
    for (const auto& [name, type] : create.columns.empty() ? query->schema() : Schema())
      table.columns.push_back({name, type});
  }
  check_names(table);
  settle_types(table, context);
  if (query && !table.is_view()) add_rows(std::move(*query), table.schema(), table, context);
  context.catalog.put(std::move(table));
}

void drop_table(const sql::Drop& drop, Catalog& catalog) {
  const Table* found = catalog.find(drop.table);
  if (drop.if_exists && (found == nullptr || (drop.only_temporary && !found->is_temporary))) return;
  Table& table = catalog.get(drop.table);
  if (drop.only_temporary && !table.is_temporary)
    fail(ErrorCode::kUnknownTable, "There is no temporary table {}.", excerpt(table.name));
  if (table.is_view() ? drop.only_rows : drop.only_view)
    fail(ErrorCode::kBadArguments, "{} is {}a view.", excerpt(table.name),
         table.is_view() ? "" : "not ");
  drop.only_rows ? table.blocks.clear() : catalog.drop(table);
}

}  // namespace tallystick
