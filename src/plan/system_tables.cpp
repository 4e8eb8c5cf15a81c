#include "plan/system_tables.h"

#include <ranges>

#include "aggregates/library.h"
#include "base/text.h"
#include "formats/format.h"
#include "formats/generated_sources.h"
#include "functions/function.h"
#include "plan/kafka_tables.h"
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

Rows one(const BindContext&) { return {{flag(false)}}; }

Rows functions(const BindContext&) {
  Rows rows;
  const auto add = [&](std::string_view names, bool is_aggregate, std::string_view description,
                       std::string_view family) {
    const Text first(names.substr(0, names.find(' ')));
    for_each_name(names, [&](const Text& name) {
      rows.push_back({name, flag(is_aggregate), flag(true), name == first ? "" : first,
                      Text(description), "System", "", "", "", "", Text(family)});
    });
  };
  for (const FunctionFamily& family : function_families()) {
    for (const FunctionDefinition& function : family.definitions)
      add(function.names, false, function.description, family.title);
  }
  for (const AggregateFamily& family : aggregate_families()) {
    for (const AggregateDefinition& function : family.definitions)
      add(function.names, true, function.description, family.title);
  }
  for (const WindowFunctionDefinition& function : window_functions())
    add(Text(function.name) + ' ' + Text(function.alias), true, function.description, "Windows");
  return rows;
}

Rows sources(const BindContext&) {
  Rows rows;
  for (const TableFunction& function : table_functions())
    rows.push_back({Text(function.name), Text(function.description)});
  return rows;
}

Rows all_formats(const BindContext&) {
  Rows rows;
  for (const Format& format : formats())
    for_each_name(Text(format.name) + ' ' + Text(format.aliases), [&](const Text& name) {
      rows.push_back({name, flag(format.family != FormatFamily::kOutputOnly),
                      flag(format.make_writer != nullptr)});
    });
  return rows;
}

Rows all_settings(const BindContext& context) {
  const Settings& settings = context.settings();
  constexpr std::array kTypes = {"Bool", "UInt64", "Float", "String"};
  Rows rows;
  for (const SettingDefinition& setting : setting_definitions()) {
    const Text value = setting.text_in(settings);
    const Text usual = setting.text_in({});
    rows.push_back({Text(setting.name), value, flag(value != usual), Text(setting.description),
                    kTypes[setting.member.index()], usual, flag(false)});
  }
  for (const auto& [name, only] : idle_settings())
    rows.push_back({Text(name), Text(only), flag(false),
                    only.empty() ? "Only tunes ClickHouse, and is ignored."
                                 : "Is accepted only with this value.",
                    "String", Text(only), flag(false)});
  return rows;
}

Rows type_families(const BindContext&) {
  Rows rows;
  for (const auto& [name, meaning] : type_family_names())
    rows.push_back({Text(name), flag(true), Text(meaning)});
  return rows;
}

Rows engines(const BindContext&) {
  Rows rows;
  for (const std::string_view name : sql::kEngineNames) rows.push_back({Text(name)});
  return rows;
}

constexpr auto kTables = std::to_array<SystemTable>({
    {"one", "dummy UInt8", one},
    {"numbers", "number UInt64", nullptr},
    {"numbers_mt", "number UInt64", nullptr},

    {"functions",
     "name String, is_aggregate UInt8, case_insensitive UInt8, alias_to String, description "
     "String, origin String, syntax String, arguments String, returned_value String, examples "
     "String, categories String",
     functions},
    {"table_functions", "name String, description String", sources},
    {"data_type_families", "name String, case_insensitive UInt8, alias_to String", type_families},
    {"table_engines", "name String", engines},
    {"formats", "name String, is_input UInt8, is_output UInt8", all_formats},
    {"settings",
     "name String, value String, changed UInt8, description String, type String, default String, "
     "readonly UInt8",
     all_settings},
});

}  // namespace

std::span<const SystemTable> system_tables() {
  static const auto kAll = [] {
    std::vector all(kTables.begin(), kTables.end());
    std::ranges::copy(catalog_tables(), std::back_inserter(all));
    std::ranges::copy(activity_tables(), std::back_inserter(all));
    std::ranges::copy(kafka_tables(), std::back_inserter(all));
    return all;
  }();
  return kAll;
}

std::unique_ptr<Source> make_system_table(const std::string& name, const BindContext& context) {
  const auto table = std::ranges::find(system_tables(), name, &SystemTable::name);
  if (table == system_tables().end()) {
    std::vector<std::string_view> names;
    for (const SystemTable& known : system_tables()) names.push_back(known.name);
    fail(ErrorCode::kUnknownTable, "There is no table {}.{}", excerpt("system." + name),
         suggestion(name, names));
  }
  if (table->rows == nullptr) return make_numbers_source(0, UINT64_MAX);
  const Schema schema = sql::parse_structure(table->structure);
  RowStore rows(types_of(schema));
  for (const std::vector<Value>& row : table->rows(context)) rows.append_row(row);
  return make_rows_source(schema, std::move(rows));
}

}  // namespace tallystick
