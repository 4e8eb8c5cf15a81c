#include "plan/table_functions.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "formats/generated_sources.h"
#include "functions/cast.h"
#include "plan/expression_binder.h"
#include "sql/parser.h"

namespace tallystick {
namespace {

using Kind = sql::Expression::Kind;

std::string bind_text(const sql::Expression& argument, std::string_view what,
                      BindContext& context) {
  const ExpressionPtr constant = ExpressionBinder(nullptr, context).bind_constant(argument, what);
  const auto* text = std::get_if<std::string>(&constant->value);
  if (text == nullptr)
    context.fail_at(argument.position, ErrorCode::kBadArguments,
                    fmt::format("{} must be a string.", what));
  return *text;
}

std::unique_ptr<Source> numbers(const sql::Expression& call, BindContext& context) {
  check_argument_count("numbers", call.arguments.size(), 1, 2);
  ExpressionBinder binder(nullptr, context);
  const std::uint64_t first =
      call.arguments.size() == 2 ? binder.bind_count(call.arguments[0], "The first number") : 0;
  return make_numbers_source(first,
                             binder.bind_count(call.arguments.back(), "The count of numbers"));
}

std::unique_ptr<Source> file(const sql::Expression& call, BindContext& context) {
  FileRequest request = bind_file_request(call, context);
  for (const std::string& name : context.statement.names)
    request.mentioned_names.insert(to_lower(name));
  request.wants_all_columns = context.statement.has_star;
  return make_file_source(request, context.files, context.query);
}

using Rows = std::vector<std::vector<ExpressionPtr>>;

Schema common_schema(const Rows& rows) {
  Schema schema;
  for (const ExpressionPtr& first : rows[0]) {
    DataType type = first->type;
    for (const std::vector<ExpressionPtr>& row : rows) {
      const DataType& other = row[schema.size()]->type;
      const std::optional<DataType> wider = widened_type(type, other);
      if (!wider)
        fail(ErrorCode::kNoCommonType, "Column {} of the values has both {} and {}.",
             schema.size() + 1, type.name(), other.name());
      type = *wider;
    }
    schema.push_back({fmt::format("c{}", schema.size() + 1), type});
  }
  return schema;
}

/// values(['structure',] row, ...), where a row is a tuple or a single value.
std::unique_ptr<Source> values(const sql::Expression& call, BindContext& context) {
  check_argument_count("values", call.arguments.size(), 1, kAnyNumber);
  std::span<const sql::Expression> written = call.arguments;
  Schema schema;
  if (const auto* text = std::get_if<std::string>(&written[0].value);
      text != nullptr && written.size() > 1 && text->find(' ') != std::string::npos) {
    schema = sql::parse_structure(*text);
    written = written.subspan(1);
  }
  ExpressionBinder binder(nullptr, context);
  Rows rows;
  for (const sql::Expression& row : written) {
    std::vector<ExpressionPtr>& bound = rows.emplace_back();
    const bool is_one_tuple =
        schema.size() == 1 && schema[0].type.is_tuple() && row.arguments.size() != 1;
    for (const sql::Expression& value :
         row.is_call_of("tuple") && !is_one_tuple ? std::span(row.arguments) : std::span(&row, 1)) {
      bound.push_back(binder.bind_constant(value, "A value"));
    }
    const std::size_t wanted =
        schema.empty() ? std::max<std::size_t>(rows[0].size(), 1) : schema.size();
    if (bound.size() != wanted) {
      context.fail_at(row.position, ErrorCode::kBadArguments,
                      fmt::format("This row has {} values, but the table has {} columns.",
                                  bound.size(), wanted));
    }
  }
  if (schema.empty()) schema = common_schema(rows);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t i = 0; i < schema.size(); ++i) {
      try {
        rows[row][i] = make_data_cast(rows[row][i], schema[i].type, context.settings());
      } catch (const Error& error) {
        fail(error.code(), "Row {}, column {}: {}", row + 1, printable(schema[i].name),
             error.what());
      }
    }
  }
  RowStore store(types_of(schema));
  std::vector<Value> plain;
  for (const std::vector<ExpressionPtr>& row : rows) {
    plain.clear();
    for (const ExpressionPtr& value : row) plain.push_back(value->value);
    store.append_row(plain);
  }
  return make_rows_source(schema, std::move(store));
}

struct TableFunction {
  std::string_view name;
  std::unique_ptr<Source> (*bind)(const sql::Expression&, BindContext&);
};

constexpr auto kTableFunctions = std::to_array<TableFunction>({
    {"file", file},
    {"numbers", numbers},
    {"numbers_mt", numbers},
    {"values", values},
});

}  // namespace

std::shared_ptr<Source> bind_source(const sql::Expression& table, BindContext& context) {
  if (table.kind != Kind::kCall) {
    if (table.qualifier == "system" && table.name == "one") return make_one_row_source();
    if (table.qualifier == "system" && (table.name == "numbers" || table.name == "numbers_mt"))
      return make_numbers_source(0, UINT64_MAX);
    context.fail_at(
        table.position, ErrorCode::kUnknownTable,
        fmt::format(
            "There is no table {}. To read a file, write FROM file('name.csv').",
            excerpt(table.qualifier.empty() ? table.name : table.qualifier + '.' + table.name)));
  }
  std::shared_ptr<Source>& source = context.sources[&table];
  std::vector<std::string_view> names;
  for (const TableFunction& function : kTableFunctions) {
    if (!source && equal_ignoring_case(function.name, table.name))
      source = function.bind(table, context);
    names.push_back(function.name);
  }
  if (!source) {
    context.fail_at(table.position, ErrorCode::kUnknownFunction,
                    fmt::format("The table function {} is unknown or not supported.{}",
                                excerpt(table.name), suggestion(table.name, names)));
  }

  return source;
}

std::shared_ptr<Source> make_one_row_source() {
  const Schema schema = {{"dummy", TypeId::kUInt8}};
  RowStore rows(types_of(schema));
  rows.append_row(std::array<Value, 1>{std::uint64_t{0}});
  return make_rows_source(schema, std::move(rows));
}

FileRequest bind_file_request(const sql::Expression& call, BindContext& context) {
  const std::vector<sql::Expression>& arguments = call.arguments;
  check_argument_count("file", arguments.size(), 1, 3);
  // A format's name needs no quotes.
  const auto word_at = [&](std::size_t i, std::string_view what) -> std::string {
    if (i >= arguments.size()) return "auto";
    return arguments[i].kind == Kind::kName ? arguments[i].name
                                            : bind_text(arguments[i], what, context);
  };
  FileRequest request{bind_text(arguments[0], "The path", context)};
  if (const std::string name = word_at(1, "The format"); name != "auto")
    request.format = &find_format(name);
  if (const std::string text = word_at(2, "The structure"); text != "auto")
    request.structure = sql::parse_structure(text);
  return request;
}

}  // namespace tallystick
