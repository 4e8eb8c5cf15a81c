#include "engine/insert.h"

#include <numeric>
#include <unordered_set>

#include "base/override.h"
#include "base/text.h"
#include "column/encoding.h"
#include "engine/run_query.h"
#include "formats/converting_writer.h"
#include "functions/cast.h"
#include "functions/evaluator.h"
#include "functions/function.h"
#include "plan/expression_binder.h"
#include "plan/optimiser.h"
#include "plan/table_functions.h"
#include "sql/parser.h"

namespace tallystick {

namespace {

/// Keeps rows in blocks that outlive the statement.
class BlockWriter final : public Writer {
 public:
  BlockWriter(std::vector<ExpressionPtr> values, std::span<const ColumnId> layout,
              MemoryBudget& budget, std::vector<std::shared_ptr<const RowStore>>& blocks)
      : values_(std::move(values)), evaluator_(values_, layout), budget_(budget), blocks_(blocks) {
    for (const ExpressionPtr& value : values_) types_.push_back(value->type);
  }

  void write(const Batch& batch) override {
    constexpr std::size_t kBlockRows = 16 * kBatchRows;
    const Batch& whole = evaluator_.evaluate(batch);
    const BudgetScope scope(budget_);
    if (!open_ || open_->size() + batch.rows > kBlockRows)
      blocks_.push_back(open_ = std::make_shared<RowStore>(types_));
    open_->append(whole);
  }

  void finish() override {}

 private:
  std::vector<ExpressionPtr> values_;
  std::vector<DataType> types_;
  Evaluator evaluator_;
  MemoryBudget& budget_;
  std::vector<std::shared_ptr<const RowStore>>& blocks_;
  std::shared_ptr<RowStore> open_;
};

std::shared_ptr<Source> data_source(const sql::Insert::Data& data,
                                    const std::optional<Schema>& structure, BindContext& context,
                                    const Input& input) {
  const FileRequest request{
      .pattern = !data.path.empty() ? data.path : (data.text.empty() ? "The input" : "The data"),
      .format = data.format.empty() ? nullptr : &find_format(data.format),
      .structure = structure,
      .wants_all_columns = true};
  if (!data.path.empty()) return make_file_source(request, context.files, context.query);
  if (data.text.empty() && !input)
    fail(ErrorCode::kNoData,
         "There are no rows to insert. Write them after the format, or give the statement with -q "
         "and the rows on standard input.");
  return make_data_source(request,
                          data.text.empty() ? hold_input(input, context.settings().tmp_path)
                                            : hold_text(std::string(data.text)),
                          context.query);
}

const sql::ColumnDefinition& column_of(const Table& table, const std::string& name) {
  const auto found = std::ranges::find(table.columns, name, &sql::ColumnDefinition::name);
  if (found != table.columns.end()) return *found;
  std::vector<std::string_view> names;
  for (const sql::ColumnDefinition& column : table.columns) names.push_back(column.name);
  fail(ErrorCode::kNoSuchColumn, "The table {} has no column {}.{}", excerpt(table.name),
       excerpt(name), suggestion(name, names));
}

Schema listed_columns(const Table& table, std::span<const std::string> names) {
  if (names.empty()) return table.schema();
  Schema listed;
  for (std::unordered_set<std::string_view> seen; const std::string& name : names) {
    if (!seen.insert(name).second)
      fail(ErrorCode::kDuplicateColumn, "The column {} is named twice.", excerpt(name));
    listed.push_back({name, column_of(table, name).type});
  }
  return listed;
}

/// Of a type that is Nothing, it is left as it is.
ExpressionPtr bind_default(const sql::ColumnDefinition& column, const ExpressionBinder::Locals& row,
                           BindContext& context) {
  const std::string text = "SELECT " + column.default_text;
  const sql::Statement statement = sql::Parser(text).next().value_or(sql::Statement());
  const Override own_text(context.statement, &statement);
  const Override no_parameters(context.parameters, nullptr);
  ExpressionBinder binder(nullptr, context);
  const ExpressionPtr value =
      binder.bind_with(std::get<sql::Select>(statement.body).columns[0], row);
  if (!binder.calls().empty() || !binder.grouping_calls().empty() || !binder.unnests().empty())
    fail(ErrorCode::kIllegalAggregation, "The default of {} must be one value of its row.",
         excerpt(column.name));
  return column.type.is_nothing() ? value : make_data_cast(value, column.type, context.settings());
}

}  // namespace

std::vector<ExpressionPtr> bind_row(const Table& table, const Schema& given, BindContext& context) {
  // A default sees the columns that have none, and the defaults before it.
  ExpressionBinder::Locals row;
  std::vector<ExpressionPtr> values;
  for (const sql::ColumnDefinition& column : table.columns) {
    const std::size_t place = std::ranges::find(given, column.name, &Field::name) - given.begin();
    ExpressionPtr& value = values.emplace_back();
    if (place < given.size()) value = make_column(place, given[place].type, column.name);
    if (!column.default_text.empty()) continue;
    if (!value) value = make_literal(default_value(column.type), column.type);
    row.emplace_back(column.name, value);
  }
  const auto call = [&](std::string_view name, std::vector<ExpressionPtr> arguments) {
    return make_call(name, std::move(arguments), context.settings());
  };
  for (std::size_t i = 0; i < values.size(); ++i) {
    const sql::ColumnDefinition& column = table.columns[i];
    if (column.default_text.empty()) continue;
    if (!values[i]) {
      values[i] = bind_default(column, row, context);
    } else if (values[i]->type != column.type) {
      values[i] = call("coalesce", {values[i], bind_default(column, row, context)});
    }
    row.emplace_back(column.name, values[i]);
  }
  return values;
}

BoundSelect bind_rows(const sql::Insert& insert, const std::optional<Schema>& structure,
                      BindContext& context, const Input& input) {
  if (const auto* select = std::get_if<sql::Select>(&insert.rows)) {
    if (select->with_totals)
      fail(ErrorCode::kNotImplemented, "INSERT has no place for the row of WITH TOTALS.");
    return bind_subquery(*select, context);
  }
  if (const auto* values = std::get_if<sql::Expression>(&insert.rows))
    return bind_whole(make_values_source(values->arguments, structure.value_or(Schema()), context),
                      "values", context);
  // The input can be read only once, though the statement may start again.
  std::shared_ptr<Source>& source = context.sources[nullptr];
  if (!source)
    source = data_source(std::get<sql::Insert::Data>(insert.rows), structure, context, input);
  return bind_whole(source, "data", context);
}

void add_rows(Query query, const Schema& given, Table& table, BindContext& context) {
  if (query.columns.size() != given.size())
    fail(ErrorCode::kBadArguments, "The rows have {} columns, but {} are to be filled.",
         query.columns.size(), given.size());
  optimise(query, context);
  std::vector<ColumnId> layout(given.size());
  std::iota(layout.begin(), layout.end(), 0);
  std::vector<std::shared_ptr<const RowStore>> blocks;
  run_query(query,
            *with_conversion(query.schema(), given, context.settings(),
                             std::make_unique<BlockWriter>(bind_row(table, given, context), layout,
                                                           context.catalog.budget(), blocks)),
            context.query);
  table.blocks.insert(table.blocks.end(), blocks.begin(), blocks.end());
}

void insert_into_table(const sql::Insert& insert, BindContext& context, const Input& input) {
  Table& table = context.catalog.get(std::get<sql::TableName>(insert.target));
  if (table.is_view())
    fail(ErrorCode::kNotImplemented, "{} is a view. Inserting into one is not supported.",
         excerpt(table.name));
  Schema given = listed_columns(table, insert.columns);
  const auto has_default = [&](const Field& field) {
    return !column_of(table, field.name).default_text.empty();
  };
  // In data, a gap stands for the default. RowBinary has none, and must be read by the very types.
  const auto* data = std::get_if<sql::Insert::Data>(&insert.rows);
  if (data != nullptr &&
      (data->format.empty() || find_format(data->format).family != FormatFamily::kRowBinary)) {
    for (Field& field : given)
      field.type = field.type.or_null(field.type.can_be_null() && has_default(field));
  }
  BoundSelect rows = bind_rows(insert, given, context, input);
  for (std::size_t i = given.size(); data != nullptr && i-- > 0;) {
    const std::optional<Error>& refusal = rows.columns[i].about.refusal;
    if (!refusal || refusal->code() != ErrorCode::kUnknownIdentifier || !has_default(given[i]))
      continue;
    rows.columns.erase(rows.columns.begin() + static_cast<std::ptrdiff_t>(i));
    given.erase(given.begin() + static_cast<std::ptrdiff_t>(i));
  }
  add_rows(to_query(std::move(rows)), given, table, context);
}

}  // namespace tallystick
