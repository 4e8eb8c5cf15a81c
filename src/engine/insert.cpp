#include "engine/insert.h"

#include <numeric>
#include <unordered_set>

#include "base/text.h"
#include "engine/long_values.h"
#include "formats/file_division.h"
#include "formats/generated_sources.h"
#include "plan/sharding.h"
#include "plan/table_functions.h"
#include "tables/inserts.h"
#include "tables/reserved_table.h"
#include "tables/shards.h"

namespace tallystick {

namespace {

std::shared_ptr<Source> data_source(const sql::Insert::Data& data,
                                    const std::optional<Schema>& structure, BindContext& context,
                                    const Input& input) {
  const FileRequest request{
      .pattern = !data.path.empty() ? data.path : (data.text.empty() ? "The input" : "The data"),
      .format = data.format.empty() ? nullptr : &find_format(data.format),
      .structure = structure,
      .wants_all_columns = true,
      .origin = data.path.empty() ? nullptr : std::make_shared<const FileOrigin>()};
  if (!data.path.empty()) return make_file_source(request, context.files, context.query);
  if (data.text.empty() && !input) fail_for_lack_of_rows();
  std::unique_ptr<ReadableFiles> held =
      data.goes_on || data.text.empty()
          ? hold_input(input_after(data.text, input), context.settings().tmp_path)
          : hold_text(std::string(data.text));
  context.query.await_admission();
  if (data.goes_on && structure) {
    std::unique_ptr<ReadableFile> file = held->open("");
    if (file->size() == 0) return make_rows_source(*structure, RowStore(types_of(*structure)));
    if (data.has_expressions) return make_long_values(std::move(file), *structure, context);
  }
  return make_data_source(request, std::move(held), context.query);
}

struct Destination {
  DefinitionPtr table;
  std::optional<std::uint32_t> shard;
};

Destination destination_of(const TableName& name, BindContext& context) {
  const DefinitionPtr named = context.get_table(name)->about;
  if (named->engine != Engine::kDistributed) {
    const DefinitionPtr table = own_share_of(holder_of(name, context), context)->about;
    return {table,
            table->cluster.empty() ? std::nullopt : context.tables.shared_catalog().own_shard()};
  }
  // The local table may have been replaced since.
  const DefinitionPtr table = distribute(*named, context);
  if (table->is_sharded() && table->sharding_key.empty())
    fail(ErrorCode::kBadArguments, "{} has no sharding key, so it cannot tell where a row goes.",
         excerpt(name.name));
  return {table};
}

Schema listed_columns(const Definition& table, const sql::Insert& insert) {
  const std::vector<std::string>& names = insert.columns;
  Schema listed;
  for (const ColumnDefinition& column : table.columns) {
    if ((names.empty() || insert.leaves_columns_out) && column.kind == ColumnKind::kOrdinary &&
        std::ranges::count(names, column.name) == 0)
      listed.push_back({column.name, column.type});
  }
  for (std::unordered_set<std::string_view> seen; const std::string& name : names) {
    const ColumnDefinition& column = table.columns[table.require_column(name)];
    if (insert.leaves_columns_out) continue;
    if (!seen.insert(name).second)
      fail(ErrorCode::kDuplicateColumn, "The column {} is named twice.", excerpt(name));
    if (column.kind != ColumnKind::kOrdinary)
      fail(ErrorCode::kIllegalColumn, "The column {} is MATERIALIZED, so it cannot be given.",
           excerpt(name));
    listed.push_back({name, column.type});
  }
  return listed;
}

}  // namespace

void fail_for_lack_of_rows() {
  fail(ErrorCode::kNoData,
       "There are no rows to insert. Write them after the format, or give the statement with -q "
       "and the rows on standard input.");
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

void insert_into_table(const sql::Insert& insert, BindContext& context, const Input& input) {
  const auto [table, shard] = destination_of(std::get<TableName>(insert.target), context);
  if (is_duplicate(*table, context)) return;
  Schema given = listed_columns(*table, insert);
  const auto has_default = [&](const Field& field) {
    return !table->columns[table->position_of(field.name)].default_text.empty();
  };
  // In data, a gap stands for the default. RowBinary has none, and must be read by the very types.
  const auto* data = std::get_if<sql::Insert::Data>(&insert.rows);
  if (data != nullptr && !data->has_expressions &&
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
  std::atomic<std::uint64_t> row_count = 0;
  const Table written{
      table, write_parts({to_query(std::move(rows)), given, &row_count, shard}, table, context)};
  for (const PartPtr& part : written.parts) {
    if (shard && part->shard != *shard)
      fail(ErrorCode::kBadArguments,
           "Some rows belong on the shard {}, where they merge with others, but this server has "
           "the shard {}. Insert through a Distributed table.",
           part->shard + 1, *shard + 1);
  }
  if (!commit_insert(table, written.parts, context)) return;
  context.query.monitor().rows_written = row_count.load();
  context.query.monitor().bytes_written = written.bytes();
}

}  // namespace tallystick
