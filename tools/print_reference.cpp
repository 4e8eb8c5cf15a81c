// Prints docs/reference.md from the tables that define functions, formats and settings.

#include <fmt/format.h>

#include <cstdio>
#include <ranges>
#include <string>

#include "aggregates/combinators.h"
#include "aggregates/library.h"
#include "base/text.h"
#include "formats/format.h"
#include "functions/function.h"
#include "plan/system_tables.h"
#include "plan/table_functions.h"
#include "plan/window_binder.h"

namespace tallystick {
namespace {

void print_head(std::string_view title, std::string_view column) {
  fmt::print("\n## {}\n\n| Name | {} |\n| --- | --- |\n", title, column);
}

void print_row(std::string_view names, std::string_view text) {
  std::string line;
  for (const auto name : names | std::views::split(' ')) {
    if (!name.empty())
      line += fmt::format("{}`{}`", line.empty() ? "| " : ", ",
                          std::string_view(name.begin(), name.end()));
  }
  line += " | ";
  for (const char c : text) {
    if (std::string_view("|*\\<").find(c) != std::string_view::npos) line += '\\';
    line += c;
  }
  fmt::print("{} |\n", line);
}

void print_reference() {
  fmt::print(
      "# Reference\n\n`make docs` writes this page from the source. Functions and formats may be "
      "named in any letter case.\n");
  for (const AggregateFamily& family : aggregate_families()) {
    print_head(fmt::format("Aggregates: {}", to_lower(family.title)), "Result");
    for (const AggregateDefinition& aggregate : family.definitions)
      print_row(aggregate.names, aggregate.description);
  }
  print_head("Aggregates: combinators", "As a suffix of any aggregate");
  for (const Combinator& combinator : combinators())
    print_row(fmt::format("-{}", combinator.suffix), combinator.description);
  print_head("Window functions", "Result. Any aggregate takes OVER too");
  for (const WindowFunctionDefinition& function : window_functions())
    print_row(fmt::format("{} {}", function.name, function.alias), function.description);
  for (const FunctionFamily& family : function_families()) {
    print_head(family.title, "Result");
    for (const FunctionDefinition& function : family.definitions)
      print_row(function.names, function.description);
  }
  print_head("Formats", "Use");
  for (const Format& format : formats())
    print_row(fmt::format("{} {}", format.name, format.aliases),
              format.family == FormatFamily::kOutputOnly
                  ? "Write"
                  : (format.make_writer != nullptr ? "Read and write" : "Read"));
  print_head("Table functions", "Rows");
  for (const TableFunction& function : table_functions())
    print_row(function.name, function.description);
  print_head("System tables", "Columns");
  for (const SystemTable& table : system_tables())
    print_row(fmt::format("system.{}", table.name), table.structure);
  print_head("Settings", "Default and meaning");
  const Settings defaults;
  for (const SettingDefinition& setting : setting_definitions()) {
    const std::string value = setting.text_in(defaults);
    print_row(setting.name,
              fmt::format("`{}`. {}", value.empty() ? "''" : value, setting.description));
  }
}

}  // namespace
}  // namespace tallystick

int main() {
  try {
    tallystick::print_reference();
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
