#include "plan/table_functions.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <random>

#include "base/text.h"
#include "formats/generated_sources.h"
#include "functions/cast.h"
#include "io/held_data.h"
#include "plan/expression_binder.h"
#include "plan/file_functions.h"
#include "plan/system_tables.h"
#include "sql/parser.h"

namespace tallystick {
namespace {

using Kind = sql::Expression::Kind;

/// Of argument i, if there is one and it is not NULL.
std::uint64_t count_at(const sql::Expression& call, std::size_t i, std::uint64_t absent,
                       BindContext& context) {
  const bool is_absent = i >= call.arguments.size() || (call.arguments[i].kind == Kind::kLiteral &&
                                                        is_null(call.arguments[i].value));
  return is_absent ? absent
                   : ExpressionBinder(nullptr, context)
                         .bind_count(call.arguments[i],
                                     fmt::format("Argument {} of {}", i + 1, call.name));
}

std::uint64_t step_at(const sql::Expression& call, BindContext& context) {
  const std::uint64_t step = count_at(call, 2, 1, context);
  if (step == 0)
    context.fail_at(call.position, ErrorCode::kBadArguments, "The step must be 1 or more.");
  return step;
}

std::unique_ptr<Source> numbers(const sql::Expression& call, BindContext& context) {
  check_argument_count("numbers", call.arguments.size(), 0, 3);
  const bool has_first = call.arguments.size() > 1;
  const std::uint64_t span = count_at(call, has_first ? 1 : 0, UINT64_MAX, context);
  const std::uint64_t step = step_at(call, context);
  return make_numbers_source(has_first ? count_at(call, 0, 0, context) : 0,
                             span == 0 ? 0 : (span - 1) / step + 1, step);
}

std::unique_ptr<Source> series(const sql::Expression& call, BindContext& context) {
  check_argument_count(call.name, call.arguments.size(), 2, 3);
  const std::uint64_t first = count_at(call, 0, 0, context);
  const std::uint64_t last = count_at(call, 1, 0, context);
  const std::uint64_t step = step_at(call, context);
  return make_numbers_source(first,
                             last < first ? 0 : std::min((last - first) / step, UINT64_MAX - 1) + 1,
                             step, "generate_series");
}

std::unique_ptr<Source> random_rows(const sql::Expression& call, BindContext& context) {
  check_argument_count("generateRandom", call.arguments.size(), 1, 4);
  constexpr std::uint64_t kLongest = 1 << 20;
  const RandomShape shape{count_at(call, 1, std::random_device()(), context),
                          count_at(call, 2, 10, context), count_at(call, 3, 10, context)};
  if (std::max(shape.longest_string, shape.longest_array) > kLongest)
    context.fail_at(call.position, ErrorCode::kArraySizeLimit,
                    fmt::format("Random strings and arrays may be at most {} long.", kLongest));
  return make_random_source(
      sql::parse_structure(bind_text(call.arguments[0], "The structure", context)), shape);
}

FileRequest with_names(FileRequest request, const BindContext& context) {
  for (const std::string& name : context.statement->names)
    request.mentioned_names.insert(to_lower(name));
  request.wants_all_columns = context.statement->has_star;
  return request;
}

std::unique_ptr<Source> file(const sql::Expression& call, BindContext& context) {
  const BoundFiles bound = bind_files(call, context);
  const FileRequest request = with_names(bound.request, context);
  return bound.remote ? make_file_source(request, bound.remote, context.query)
                      : make_file_source(request, context.files, context.query);
}

std::unique_ptr<Source> inline_data(const sql::Expression& call, BindContext& context) {
  const std::vector<sql::Expression>& arguments = call.arguments;
  check_argument_count("format", arguments.size(), 2, 3);
  FileRequest request{"The data", &find_format(bind_word(arguments[0], "The format", context))};
  if (arguments.size() == 3)
    request.structure = sql::parse_structure(bind_text(arguments[1], "The structure", context));
  return make_data_source(with_names(request, context),
                          hold_text(bind_text(arguments.back(), "The data", context)),
                          context.query);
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
  return make_values_source(written, schema, context);
}

constexpr auto kTableFunctions = std::to_array<TableFunction>({
    {"file", file, "file(path[, format[, structure]]): the files that a pattern matches."},
    {"s3", file,
     "s3(url[, NOSIGN | key, secret[, token]][, format[, structure]][, headers(name = value, "
     "...)]): the objects that a pattern matches."},
    {"s3Cluster", file, "s3Cluster('default', ...): the same."},
    {"url", file,
     "url(url[, format[, structure]][, headers(name = value, ...)]): a web server's files."},
    {"format", inline_data, "format(name[, structure], text): the rows in a string."},
    {"values", values, "values([structure,] row, ...)"},
    {"numbers", numbers,
     "numbers([first,] count[, step]): the column `number`. Without a count it has no end."},
    {"numbers_mt", numbers, "The same."},
    {"generate_series", series, "generate_series(first, last[, step])"},
    {"generateSeries", series, "The same."},
    {"generateRandom", random_rows,
     "generateRandom(structure[, seed[, longest string[, longest array]]]): rows without end."},
});

}  // namespace

std::span<const TableFunction> table_functions() { return kTableFunctions; }

std::unique_ptr<Source> make_values_source(std::span<const sql::Expression> written, Schema schema,
                                           BindContext& context, std::uint64_t earlier_rows) {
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
        fail(error.code(), "Row {}, column {}: {}", earlier_rows + row + 1,
             printable(schema[i].name), error.what());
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

std::shared_ptr<Source> bind_source(const sql::Expression& table, BindContext& context) {
  if (table.kind != Kind::kCall) {
    try {
      return make_system_table(table.name, context);
    } catch (const Error& error) {
      context.fail_at(table.position, error.code(), error.what());
    }
  }
  std::shared_ptr<Source>& source = context.sources[&table];
  std::vector<std::string_view> names;
  for (const TableFunction& function : kTableFunctions) {
    if (!source && equal_ignoring_case(function.name, table.name))
      source = function.bind(table, context);
    names.push_back(function.name);
  }
  if (!source) {
    context.fail_at(
        table.position, ErrorCode::kUnknownFunction,
        fmt::format("The table function {} is unknown or not supported.{}", excerpt(table.name),
                    to_lower(table.name).starts_with("read_") ? " Use file(), for any format."
                                                              : suggestion(table.name, names)));
  }

  return source;
}

}  // namespace tallystick
