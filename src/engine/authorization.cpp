#include "engine/authorization.h"
#include "base/text.h"

namespace tallystick {
namespace {

struct Authorizer {
  const BindContext& context;

  void require_writing() const {
    if (context.settings().readonly != 0)
      fail(ErrorCode::kReadOnly,
           "This would change something, but readonly is set. Over HTTP, a GET sets it, so use "
           "POST.");
  }

  /// An empty `database` stands for all.
  void on_database(Privileges wanted, const std::string& database) const {
    if (wanted != kMayRead) require_writing();
    if (context.user != nullptr) context.user->require(wanted, database);
  }

  /// And on the table that has its rows.
  void on_rows(Privileges wanted, const TableName& name) const {
    if (wanted != kMayRead) require_writing();
    context.require(wanted, name);
    const TablePtr table = context.find_table(name);
    if (!table) return;
    context.require(wanted, table->about->holder());
    if ((wanted & kMayChangeRows) != 0 && wanted != kMayAdminister)
      require_all_shards(*table->about);
  }

  /// In ClickHouse the statement would change only the server's own shard.
  void require_all_shards(const Definition& table) const {
    const TablePtr holder = context.find_table(table.holder());
    if (holder && holder->about->is_sharded() && table.engine != Engine::kDistributed &&
        context.statement->cluster.empty() && context.tables.shared_catalog().own_shard())
      fail(ErrorCode::kBadArguments,
           "This would change {} on all shards. To mean that, write ON CLUSTER.",
           excerpt(table.name.name));
  }

  /// For a name that is never that of a temporary table.
  void on_home(Privileges wanted, const TableName& name) const {
    on_database(wanted, name.database.empty() ? context.settings().database : name.database);
  }

  /// Consumers must always be able to write to the dead letters, and be the only ones to.
  void spare_dead_letters(const TableName& name) const {
    if (context.resolve(name) == kDeadLetters)
      fail(ErrorCode::kBadArguments,
           "Of system.dead_letter_queue, only the rows can be deleted and the TTL changed.");
  }

  void on_definition(const TableName& name) const {
    if (context.resolve(name).database != "system" && !context.sees(context.resolve(name).database))
      context.require(kMayRead, name);
  }

  void operator()(const sql::Select&) const {}
  void operator()(const sql::Explain&) const {}
  void operator()(const sql::Set&) const {}
  void operator()(const sql::ChangeCluster&) const { on_database(kMayAdminister, ""); }
  void operator()(const sql::Steer& steer) const { on_rows(kMayAdminister, steer.table); }
  void operator()(const sql::Kill&) const { require_writing(); }
  void operator()(const sql::ShowCreate& show) const { on_definition(show.table); }
  void operator()(const sql::Exists& exists) const { on_definition(exists.table); }
  void operator()(const sql::Optimize& optimize) const { on_rows(kMayChangeRows, optimize.table); }

  void operator()(const sql::Describe& describe) const {
    const auto* name = std::get_if<sql::Expression>(&describe.table.source);
    if (name != nullptr && name->kind == sql::Expression::Kind::kName)
      on_definition({name->qualifier, name->name});
  }

  void operator()(const sql::Insert& insert) const {
    const auto* table = std::get_if<TableName>(&insert.target);
    if (table != nullptr) spare_dead_letters(*table);
    if (table != nullptr) return on_rows(kMayInsert, *table);
    const bool is_local =
        equal_ignoring_case(std::get<sql::Expression>(insert.target).name, "file");
    on_database(is_local ? kMayUseFiles : kMayFetch, "");
  }

  void operator()(const sql::Create& create) const {
    create.is_temporary ? require_writing() : on_home(kMayAdminister, create.table);
    if (create.definition.engine == Engine::kKafka) on_database(kMayFetch, "");
    spare_dead_letters(create.table);
    spare_dead_letters(create.definition.local);
    if (create.like) on_rows(kMayRead, *create.like);
    if (const TablePtr old = create.replaces ? context.find_table(create.table) : nullptr)
      require_all_shards(*old->about);
    if (!create.is_materialized || !create.select) return;
    // A view that fails would make the inserts into its source fail.
    if (const sql::Expression* source = sql::first_table(*create.select))
      on_rows(kMayAdminister, {source->qualifier, source->name});
    if (create.definition.engine == Engine::kNone) on_rows(kMayInsert, create.definition.target);
  }

  void operator()(const sql::Drop& drop) const {
    require_writing();
    if (drop.only_rows) return on_rows(kMayChangeRows, drop.table);
    if (!drop.only_temporary) context.require(kMayAdminister, drop.table);
    if (const TablePtr table = context.find_table(drop.table)) require_all_shards(*table->about);
  }

  void operator()(const sql::ChangeDatabase& change) const {
    if (change.kind != sql::ChangeDatabase::Kind::kUse) on_database(kMayAdminister, change.name);
    for (const auto& [name, table] : context.tables.shared().tables) {
      if (change.kind == sql::ChangeDatabase::Kind::kDrop && name.database == change.name)
        require_all_shards(*table->about);
    }
  }

  void operator()(const sql::Rename& rename) const {
    for (const auto& [from, to] : rename.pairs) {
      on_home(kMayAdminister, from);
      on_home(kMayAdminister, to);
      spare_dead_letters(from);
      spare_dead_letters(to);
    }
  }

  void operator()(const sql::Alter& alter) const {
    const bool defines = std::holds_alternative<std::vector<sql::Change>>(alter.action);
    on_rows(defines ? kMayAdminister : kMayChangeRows | kMayRead, alter.table);
    const auto is_ttl = [](const sql::Change& one) { return one.kind == sql::Change::Kind::kTtl; };
    if (defines && !std::ranges::all_of(std::get<0>(alter.action), is_ttl))
      spare_dead_letters(alter.table);
  }

  void operator()(const sql::Maintain& work) const {
    if (work.table.name.empty()) return on_database(kMayAdminister, "");
    on_rows(work.kind <= sql::Maintain::Kind::kCheckView ? kMayRead : kMayAdminister, work.table);
    const TablePtr view = context.find_table(work.table);
    if (view && view->about->is_materialized()) context.require(kMayRead, view->about->source);
  }

  /// A backup takes views along, wherever they are, and may bring back any definition.
  void operator()(const sql::Backup& backup) const {
    const Privileges of_place = backup.place.s3.empty() ? kMayUseFiles : kMayFetch;
    on_database(backup.restores ? kMayAdminister : kMayRead | of_place, "");
  }

  void operator()(const sql::ChangeUser& change) const {
    const bool is_own_password = change.kind == sql::ChangeUser::Kind::kAlter &&
                                 change.names == std::vector{context.settings().user};
    is_own_password ? require_writing() : on_database(kMayAdminister, change.database);
  }
};

}  // namespace

void authorize(const sql::Statement& statement, const BindContext& context) {
  const Authorizer authorizer{context};
  if (!statement.outfile.empty()) authorizer.on_database(kMayUseFiles, "");
  std::visit(authorizer, statement.body);
  if (!statement.cluster.empty())
    std::ignore = context.tables.shared().weights_of(statement.cluster);
}

}  // namespace tallystick
