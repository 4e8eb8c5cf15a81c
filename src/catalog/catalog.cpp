#include "catalog/catalog.h"

#include <fmt/format.h>
#include <ranges>

#include "base/text.h"

namespace tallystick {

Schema Table::schema() const {
  Schema fields;
  for (const sql::ColumnDefinition& column : columns) fields.push_back({column.name, column.type});
  return fields;
}

std::string Table::definition() const {
  std::string text =
      is_temporary ? "CREATE TEMPORARY TABLE "
                   : fmt::format("CREATE {} {}.", is_view() ? "VIEW" : "TABLE", kDefaultDatabase);
  text += as_name(name);
  if (is_view()) return text + "\nAS " + query;
  for (const sql::ColumnDefinition& column : columns) {
    text += fmt::format("{}\n    {} {}", &column == columns.data() ? "\n(" : ",",
                        in_quotes(column.name, '`'), column.type.name());
    if (!column.default_text.empty()) text += " DEFAULT " + column.default_text;
    if (!column.comment.empty()) text += " COMMENT " + in_quotes(column.comment, '\'');
  }
  return text + "\n)\nENGINE = Memory";
}

Table* Catalog::find(const sql::TableName& name) {
  if (!name.database.empty() && name.database != kDefaultDatabase) return nullptr;
  auto found = tables_.find({name.name, name.database.empty()});
  if (found == tables_.end()) found = tables_.find({name.name, false});
  return found != tables_.end() ? &found->second : nullptr;
}

Table& Catalog::get(const sql::TableName& name) {
  if (Table* table = find(name)) return *table;
  check_database(name.database);
  std::vector<std::string_view> names;
  for (const Table& table : tables_ | std::views::values) names.push_back(table.name);
  const std::string nearest = suggestion(name.name, names);
  fail(
      ErrorCode::kUnknownTable, "There is no table {}.{}", excerpt(name.name),
      nearest.empty() && names.empty() ? " To read a file, write FROM file('name.csv')." : nearest);
}

std::vector<const Table*> Catalog::tables() const {
  std::vector<const Table*> all;
  for (const Table& table : tables_ | std::views::values) all.push_back(&table);
  return all;
}

bool Catalog::has_one_like(const Table& table) const {
  return tables_.contains({table.name, table.is_temporary});
}

void Catalog::put(Table table) {
  Table& place = tables_[{table.name, table.is_temporary}];
  place = std::move(table);
}

void Catalog::drop(const Table& table) { tables_.erase({table.name, table.is_temporary}); }

void check_database(const std::string& database) {
  if (database.empty() || database == kDefaultDatabase) return;
  fail(ErrorCode::kUnknownDatabase, "There is no database {} for tables. The only one is '{}'.",
       excerpt(database), kDefaultDatabase);
}

}  // namespace tallystick
