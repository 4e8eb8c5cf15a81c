#include "plan/system_tables.h"

#include <ranges>

#include "aggregates/library.h"
#include "base/text.h"
#include "formats/format.h"
#include "formats/generated_sources.h"
#include "functions/function.h"
#include "plan/table_functions.h"
#include "plan/window_binder.h"
#include "sql/parser.h"

namespace tallystick {

namespace {

using Rows = SystemTable::Rows;
using Text = std::string;

Value flag(bool holds) { return std::uint64_t{holds}; }

/// Calls `visit` with each of the names that have spaces between.
void for_each_name(std::string_view names, const std::function<void(const Text&)>& visit) {
  for (const auto name : names | std::views::split(' ')) {
    if (!name.empty()) visit({name.begin(), name.end()});
  }
}

Rows one(const Catalog&, const Settings&) { return {{flag(false)}}; }

Rows databases(const Catalog&, const Settings&) { return {{Text(kDefaultDatabase)}, {"system"}}; }

Text database_of(const Table& table) { return Text(table.is_temporary ? "" : kDefaultDatabase); }

Rows tables(const Catalog& catalog, const Settings&) {
  Rows rows;
  for (const Table* table : catalog.tables()) {
    std::uint64_t count = 0;
    for (const auto& block : table->blocks) count += block->size();
    rows.push_back({database_of(*table), table->name, Text(table->engine()),
                    flag(table->is_temporary), table->definition(),
                    table->is_view() ? Value() : count});
  }
  for (const SystemTable& table : system_tables())
    rows.push_back({"system", Text(table.name), "System", flag(false), "", Value()});
  return rows;
}

Rows columns(const Catalog& catalog, const Settings&) {
  Rows rows;
  for (const Table* table : catalog.tables()) {
    for (std::uint64_t position = 0;
         const auto& [name, type, default_text, comment] : table->columns)
      rows.push_back({database_of(*table), table->name, name, type.name(), ++position,
                      default_text.empty() ? "" : "DEFAULT", default_text, comment});
  }
  return rows;
}

Rows functions(const Catalog&, const Settings&) {
  Rows rows;
  const auto add = [&](std::string_view names, bool is_aggregate, std::string_view description) {
    const Text first(names.substr(0, names.find(' ')));
    for_each_name(names, [&](const Text& name) {
      rows.push_back(
          {name, flag(is_aggregate), flag(true), name == first ? "" : first, Text(description)});
    });
  };
  for (const FunctionFamily& family : function_families()) {
    for (const FunctionDefinition& function : family.definitions)
      add(function.names, false, function.description);
  }
  for (const AggregateFamily& family : aggregate_families()) {
    for (const AggregateDefinition& function : family.definitions)
      add(function.names, true, function.description);
  }
  for (const WindowFunctionDefinition& function : window_functions())
    add(Text(function.name) + ' ' + Text(function.alias), true, function.description);
  return rows;
}

Rows sources(const Catalog&, const Settings&) {
  Rows rows;
  for (const TableFunction& function : table_functions())
    rows.push_back({Text(function.name), Text(function.description)});
  return rows;
}

Rows all_formats(const Catalog&, const Settings&) {
  Rows rows;
  for (const Format& format : formats())
    for_each_name(Text(format.name) + ' ' + Text(format.aliases), [&](const Text& name) {
      rows.push_back({name, flag(format.family != FormatFamily::kOutputOnly),
                      flag(format.make_writer != nullptr)});
    });
  return rows;
}

Rows all_settings(const Catalog&, const Settings& settings) {
  constexpr std::array kTypes = {"Bool", "UInt64", "Float", "String"};
  Rows rows;
  for (const SettingDefinition& setting : setting_definitions()) {
    const Text value = setting.text_in(settings);
    const Text usual = setting.text_in({});
    rows.push_back({Text(setting.name), value, flag(value != usual), Text(setting.description),
                    kTypes[setting.member.index()], usual});
  }
  return rows;
}

constexpr auto kTables = std::to_array<SystemTable>({
    {"one", "dummy UInt8", one},
    {"numbers", "number UInt64", nullptr},
    {"numbers_mt", "number UInt64", nullptr},
    {"databases", "name String", databases},
    {"tables",
     "database String, name String, engine String, is_temporary UInt8, create_table_query String, "
     "total_rows Nullable(UInt64)",
     tables},
    {"columns",
     "database String, table String, name String, type String, position UInt64, default_kind "
     "String, default_expression String, comment String",
     columns},
    {"functions",
     "name String, is_aggregate UInt8, case_insensitive UInt8, alias_to String, description String",
     functions},
    {"table_functions", "name String, description String", sources},
    {"formats", "name String, is_input UInt8, is_output UInt8", all_formats},
    {"settings",
     "name String, value String, changed UInt8, description String, type String, default String",
     all_settings},
});

}  // namespace

std::span<const SystemTable> system_tables() { return kTables; }

std::unique_ptr<Source> make_system_table(const std::string& name, const BindContext& context) {
  const auto* table = std::ranges::find(kTables, name, &SystemTable::name);
  if (table == kTables.end()) {
    std::vector<std::string_view> names;
    for (const SystemTable& known : kTables) names.push_back(known.name);
    fail(ErrorCode::kUnknownTable, "There is no table {}.{}", excerpt("system." + name),
         suggestion(name, names));
  }
  if (table->rows == nullptr) return make_numbers_source(0, UINT64_MAX);
  const Schema schema = sql::parse_structure(table->structure);
  RowStore rows(types_of(schema));
  for (const std::vector<Value>& row : table->rows(context.catalog, context.settings()))
    rows.append_row(row);
  return make_rows_source(schema, std::move(rows));
}

}  // namespace tallystick
