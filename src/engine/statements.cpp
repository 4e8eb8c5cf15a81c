#include "engine/statements.h"

#include <fmt/ranges.h>
#include <thread>
#include "base/override.h"
#include "base/text.h"
#include "engine/insert.h"
#include "engine/users.h"
#include "kafka/statements.h"
#include "plan/explain.h"
#include "plan/expression_binder.h"
#include "plan/lowering.h"
#include "plan/optimiser.h"
#include "plan/run_query.h"
#include "sql/secrets.h"
#include "tables/alter.h"
#include "tables/backups.h"
#include "tables/checks.h"
#include "tables/create_and_drop.h"
#include "tables/merges.h"
#include "tables/mutations.h"
#include "tables/shards.h"
#include "tables/views.h"

namespace tallystick {
namespace {

/// Counts the rows of a result, and fails past max_result_rows.
class CountingWriter final : public Writer {
 public:
  CountingWriter(std::unique_ptr<Writer> next, QueryContext& context)
      : next_(std::move(next)), context_(context) {}

  void write(const Batch& batch) override {
    const std::uint64_t most = context_.settings().max_result_rows;
    const std::uint64_t rows = context_.monitor().result_rows += batch.rows;
    if (rows > most && most != 0)
      fail(ErrorCode::kResultTooLarge, "The result has more than max_result_rows, {}.", most);
    next_->write(batch);
  }
  void write_totals(const Batch& totals) override { next_->write_totals(totals); }
  void finish() override { next_->finish(); }

 private:
  std::unique_ptr<Writer> next_;
  QueryContext& context_;
};

/// With the limits that settings put on its result.
Query plan_result(const sql::Select& select, BindContext& context) {
  const Settings& settings = context.settings();
  std::uint64_t most = settings.limit != 0 ? settings.limit : UINT64_MAX;
  if (settings.max_result_rows != 0 && settings.result_overflow_mode == "break")
    most = std::min(most, settings.max_result_rows);
  Query query = bind_select(select, context);
  if (most != UINT64_MAX || settings.offset != 0) query.plan.add(LimitStep{settings.offset, most});
  optimise(query, context);
  return query;
}

struct Executor {
  BindContext& context;
  const Format& format;
  Output& output;
  const Input& input;
  Activity& activity;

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
    const Query query = plan_result(select, context);
    CountingWriter writer(writer_for(query.schema()), context.query);
    run_query(query, writer, context.query);
  }

  void operator()(const sql::Describe& describe) const {
    std::vector<std::vector<Value>> rows;
    const auto* name = std::get_if<sql::Expression>(&describe.table.source);
    const TablePtr table = name != nullptr && name->kind == sql::Expression::Kind::kName
                               ? context.find_table({name->qualifier, name->name})
                               : nullptr;
    if (table && (table->about->takes_rows() || table->about->is_kafka())) {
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
    const bool is_as_sql = explain.kind == sql::Explain::Kind::kSyntax;
    const Override workers(context.workers, is_as_sql ? nullptr : context.workers);
    std::vector<std::vector<Value>> rows;
    for (const std::string& line : explanation(plan_query(explain.select, context), explain.kind))
      rows.push_back({line});
    write_rows({"explain"}, rows);
  }

  void operator()(const sql::ShowCreate& show) const {
    write_rows({"statement"}, {{sql::without_keys(context.get_table(show.table)->about->text())}});
  }

  void operator()(const sql::Exists& exists) const {
    write_rows({"result"}, {{std::uint64_t{context.find_table(exists.table) != nullptr}}},
               TypeId::kUInt8);
  }

  void operator()(const sql::Insert& insert) const {
    (std::holds_alternative<sql::TableName>(insert.target) ? insert_into_table : insert_into_file)(
        insert, context, input);
  }
  void operator()(const sql::Create& create) const {
    (create.definition.engine == Engine::kKafka ? kafka::create_table : create_table)(create,
                                                                                      context);
  }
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

  void operator()(const sql::ChangeUser& change) const { change_users(change, context); }

  void operator()(const sql::Kill& kill) const {
    using enum sql::Kill::Mode;
    const char* status =
        kill.mode == kSync ? "finished" : (kill.mode == kAsync ? "waiting" : "unknown_status");
    std::vector<std::vector<Value>> rows;
    for_each_batch(bind_select(kill.victims, context), context, [&](const Batch& batch) {
      for (std::size_t row = 0; row < batch.rows; ++row) {
        rows.push_back({status});
        for (const Vector& column : batch.columns) rows.back().push_back(column.value(row));
      }
    });
    const auto id_of = [](const std::vector<Value>& row) { return std::get<std::string>(row[1]); };
    std::erase_if(rows, [&](const auto& row) {
      return id_of(row) == context.settings().query_id ||
             (kill.mode != kTest && !activity.cancel(id_of(row)));
    });
    for (const std::vector<Value>& row : rows) {
      for (; kill.mode == kSync && activity.cancel(id_of(row)); check_cancelled())
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    write_rows({"kill_status", "query_id", "user", "query"}, rows);
  }

  void operator()(const sql::ChangeCluster& change) const { change_cluster(change, context); }
  void operator()(const sql::Steer& steer) const { kafka::steer(steer, context); }
  void operator()(const sql::Set&) const {}
};

}  // namespace

void run_statement(BindContext& context, const Format& format, Output& output, const Input& input,
                   Activity& activity) {
  std::visit(Executor{context, format, output, input, activity}, context.statement->body);
}

std::string_view kind_of(const sql::Statement& statement) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"Select", "Describe", "Explain", "Insert", "Set", "Create", "Drop", "Database", "Rename",
       "Optimize", "Alter", "System", "Backup", "Show", "Exists", "User", "KillQuery", "Cluster",
       "System"});
  static_assert(kNames.size() == std::variant_size_v<decltype(statement.body)>);
  return kNames[statement.body.index()];
}

}  // namespace tallystick
