#include "engine/session.h"

#include <fmt/ranges.h>
#include "base/text.h"
#include "column/time_zone.h"
#include "engine/insert.h"
#include "formats/compression.h"
#include "plan/explain.h"
#include "plan/expression_binder.h"
#include "plan/lowering.h"
#include "plan/run_query.h"
#include "plan/system_tables.h"
#include "sql/parser.h"
#include "tables/alter.h"
#include "tables/backups.h"
#include "tables/checks.h"
#include "tables/create_and_drop.h"
#include "tables/merges.h"
#include "tables/mutations.h"
#include "tables/views.h"

namespace tallystick {
namespace {

/// Holds the start of a result back, so that the statement can still fail cleanly or start again.
class HeldOutput final : public Output {
 public:
  explicit HeldOutput(Output& output) : output_(output) {}

  void write(std::string_view bytes) override {
    if (has_begun_) {
      output_.write(bytes);
    } else if (held_.append(bytes).size() > kHeldBytes) {
      release();
    }
  }
  void release() {
    has_begun_ = true;
    output_.write(std::exchange(held_, {}));
  }
  [[nodiscard]] bool has_begun() const { return has_begun_; }

 private:
  static constexpr std::size_t kHeldBytes = 1 << 20;

  Output& output_;
  std::string held_;
  bool has_begun_ = false;
};

const Format& choose_format(const sql::Statement& statement, std::string_view default_format) {
  if (!statement.format.empty()) return find_format(statement.format);
  if (statement.outfile.empty()) return find_format(default_format);
  const Format* by_name = format_of_path(statement.outfile);
  return by_name != nullptr ? *by_name : find_format("TabSeparated");
}

/// Null without INTO OUTFILE.
std::unique_ptr<WritableFile> open_outfile(const sql::Statement& statement, FileSystem& files) {
  const std::string& path = statement.outfile;
  if (path.empty()) return nullptr;
  if (!statement.replaces_outfile && files.exists(path))
    fail(ErrorCode::kCannotOpenFile, "{} exists. To replace it, write TRUNCATE after its name.",
         printable(path));
  return with_compression(statement.replaces_outfile ? files.replace(path) : files.create(path),
                          path);
}

/// Whether there may be something to merge after it.
bool makes_parts(const sql::Statement& statement) {
  const auto* insert = std::get_if<sql::Insert>(&statement.body);
  const auto* work = std::get_if<sql::Maintain>(&statement.body);
  return (insert != nullptr && std::holds_alternative<TableName>(insert->target)) ||
         (work != nullptr && work->kind >= sql::Maintain::Kind::kRefreshView) ||
         std::holds_alternative<sql::Create>(statement.body) ||
         std::holds_alternative<sql::Alter>(statement.body);
}

struct Executor {
  BindContext& context;
  const Format& format;
  Output& output;
  const Input& input;

  [[nodiscard]] std::unique_ptr<Writer> writer_for(const Schema& schema) const {
    return make_writer({format, schema, context.settings(), output});
  }

  void write_rows(std::initializer_list<const char*> names,
                  const std::vector<std::vector<Value>>& rows,
                  const DataType& type = TypeId::kString) const {
    Schema schema;
    for (const char* name : names) schema.push_back({name, type});
    RowStore store(types_of(schema));
    for (const std::vector<Value>& row : rows) store.append_row(row);
    const std::unique_ptr<Writer> writer = writer_for(schema);
    Batch batch;
    for (std::size_t first = 0; first < store.size(); first += batch.rows) {
      store.read(first, batch);
      writer->write(batch);
    }
    writer->finish();
  }

  void operator()(const sql::Select& select) const {
    const Query query = plan_query(select, context);
    run_query(query, *writer_for(query.schema()), context.query);
  }

  void operator()(const sql::Describe& describe) const {
    std::vector<std::vector<Value>> rows;
    const auto* name = std::get_if<sql::Expression>(&describe.table.source);
    const TablePtr table = name != nullptr && name->kind == sql::Expression::Kind::kName
                               ? context.find_table({name->qualifier, name->name})
                               : nullptr;
    if (table && table->about->takes_rows()) {
      for (const ColumnDefinition& column : table->about->columns) {
        if (column.kind != ColumnKind::kHidden)
          rows.push_back({column.name, column.type.name(), std::string(column.default_kind()),
                          column.default_text, column.comment,
                          fmt::to_string(fmt::join(column.codecs, ", ")), ""});
      }
    } else {
      for (const SourceColumn& column : describe_table(describe.table, context))
        rows.push_back({column.name, column.refusal ? "Unreadable" : column.type.name(), "", "",
                        column.refusal ? column.refusal->what() : "", "", ""});
    }
    write_rows({"name", "type", "default_type", "default_expression", "comment", "codec_expression",
                "ttl_expression"},
               rows);
  }

  [[nodiscard]] std::vector<std::string> explanation(const Query& query,
                                                     sql::Explain::Kind kind) const {
    using enum sql::Explain::Kind;
    if (kind == kPlan) return explain_plan(query.plan, context.settings());
    if (kind == kSyntax) return explain_syntax(query, context.settings());
    const std::unique_ptr<Writer> unused =
        make_writer({find_format("Null"), {}, context.settings(), output});
    std::vector<Pipeline> pipelines = lower(query, *unused, context.query);
    if (kind == kPipeline) return explain_pipelines(pipelines, context.query.thread_count());
    run_measured(pipelines, context.query);
    return explain_measures(pipelines);
  }

  void operator()(const sql::Explain& explain) const {
    std::vector<std::vector<Value>> rows;
    for (const std::string& line : explanation(plan_query(explain.select, context), explain.kind))
      rows.push_back({line});
    write_rows({"explain"}, rows);
  }

  void operator()(const sql::ShowCreate& show) const {
    write_rows({"statement"}, {{context.get_table(show.table)->about->text()}});
  }

  void operator()(const sql::Exists& exists) const {
    write_rows({"result"}, {{std::uint64_t{context.find_table(exists.table) != nullptr}}},
               TypeId::kUInt8);
  }

  void operator()(const sql::Insert& insert) const {
    (std::holds_alternative<sql::TableName>(insert.target) ? insert_into_table : insert_into_file)(
        insert, context, input);
  }
  void operator()(const sql::Create& create) const { create_table(create, context); }
  void operator()(const sql::Drop& drop) const { drop_table(drop, context); }
  void operator()(const sql::Rename& rename) const { rename_tables(rename, context); }
  void operator()(const sql::Optimize& optimize) const { optimize_table(optimize, context); }
  void operator()(const sql::Backup& backup) const {
    (backup.restores ? restore : back_up)(backup, context);
  }

  void operator()(const sql::ChangeDatabase& change) const {
    using enum sql::ChangeDatabase::Kind;
    if (change.kind != kUse)
      return (change.kind == kCreate ? create_database : drop_database)(change, context);
    if (change.name != "system")
      context.tables.shared().require_database(change.name.empty() ? " " : change.name);
  }

  void operator()(const sql::Alter& alter) const {
    if (const auto* changes = std::get_if<std::vector<sql::Change>>(&alter.action))
      alter_table(alter.table, *changes, context);
    if (const auto* mutation = std::get_if<sql::Mutation>(&alter.action))
      mutate(alter.table, *mutation, context);
    if (const auto* partition = std::get_if<sql::Partition>(&alter.action))
      drop_partition(alter.table, *partition, context);
  }

  void operator()(const sql::Maintain& work) const {
    using enum sql::Maintain::Kind;
    const MakeWriter writer = [&](const Schema& schema) { return writer_for(schema); };
    if (work.kind == kCheckTable) return check_table(work.table, writer, context);
    if (work.kind == kRefreshView) return refresh_view(work.table, context);
    if (work.kind == kCheckView)
      return check_view(
          work.table,
          work.sample
              ? std::optional(ExpressionBinder(nullptr, context).bind_count(*work.sample, "SAMPLE"))
              : std::nullopt,
          writer, context);
    const DefinitionPtr table =
        work.table.name.empty() ? nullptr : holder_of(work.table, context)->about;
    (table ? context.tables.catalog_of(table->name) : context.tables.shared_catalog())
        .board()
        .set_stopped(table ? table->id : 0, work.kind == kStopMerges);
  }

  void operator()(const sql::Set&) const {}
};

}  // namespace

Session::Session(Database& database, Settings settings, Parameters parameters)
    : database_(database),
      settings_(std::move(settings)),
      parameters_(std::move(parameters)),
      temporary_(database.files_, "") {}

void Session::execute(const sql::Statement& statement, std::string_view default_format,
                      Output& output, QueryMonitor& monitor, const Input& input) {
  Settings settings = settings_;
  Parameters parameters = parameters_;
  for (const auto& [name, value, position] : statement.settings) {
    try {
      assign(name, value, settings, parameters);
    } catch (const Error& error) {
      fail(error.code(), "{}{}", error.what(), sql::point_at(statement.text, position));
    }
  }
  if (std::holds_alternative<sql::Set>(statement.body)) {
    settings_ = settings;
    parameters_ = parameters;
  }

  const Format& format = choose_format(statement, default_format);
  QueryContext query(std::move(settings), monitor);
  const QueryScope scope(query);
  VisibleTables tables(database_.catalog_, temporary_);

  BindContext context{query, database_.files_, tables, &parameters, &statement};
  while (true) {
    const std::unique_ptr<WritableFile> outfile = open_outfile(statement, database_.files_);
    HeldOutput held(outfile ? *outfile : output);
    try {
      std::visit(Executor{context, format, held, input}, statement.body);
      held.release();
      if (outfile) outfile->commit();
      if (const auto* use = std::get_if<sql::ChangeDatabase>(&statement.body);
          use != nullptr && use->kind == sql::ChangeDatabase::Kind::kUse)
        settings_.database = use->name;
      if (makes_parts(statement)) database_.merger_.wake();
      return;
    } catch (const CheckFailed&) {
      held.release();
      throw;
    } catch (const TypeWidened&) {
      if (held.has_begun() && !outfile) throw;
      context.attempt = {};
      for (const auto& [call, source] : context.sources) {
        if (source) source->restart();
      }
      monitor.rows_read = monitor.bytes_read = monitor.splits_done = monitor.splits_total = 0;
    }
  }
}

std::set<std::string> Session::known_names() {
  const VisibleTables tables(database_.catalog_, temporary_);
  std::set<std::string> names;
  for (const SystemTable& table : system_tables()) {
    names.emplace(table.name);
    const Schema schema = sql::parse_structure(table.structure);
    const std::size_t place = std::ranges::find(schema, "name", &Field::name) - schema.begin();
    if (place == schema.size() || table.name == "parts") continue;
    for (const std::vector<Value>& row : table.rows(tables, settings_))
      names.insert(std::get<std::string>(row[place]));
  }
  return names;
}

void assign(std::string_view name, std::string_view value, Settings& settings,
            Parameters& parameters) {
  constexpr std::string_view kPrefix = "param_";
  if (name.starts_with(kPrefix)) {
    parameters[std::string(name.substr(kPrefix.size()))] = value;
    return;
  }
  settings.set(name, value);
  if (name == "session_timezone" && !value.empty()) TimeZone::check(settings.session_timezone);
}

}  // namespace tallystick
