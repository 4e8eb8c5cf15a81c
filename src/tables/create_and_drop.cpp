#include "tables/create_and_drop.h"

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>
#include "base/text.h"
#include "plan/stored_texts.h"
#include "tables/definitions.h"
#include "tables/inserts.h"
#include "tables/reserved_table.h"
#include "tables/shards.h"
#include "tables/views.h"

namespace tallystick {
namespace {

void take_likeness(const sql::Create& create, const Definition& like, Definition& table) {
  if (!create.names_engine && !create.is_temporary && like.takes_rows()) {
    static_cast<sql::Definition&>(table) = like;
    table.query.clear();
    table.target = {};
    table.cluster.clear();
    table.sharding_key.clear();
  } else if (table.is_merge_tree() && like.is_merge_tree()) {
    if (table.order_by.empty())
      std::tie(table.order_by, table.primary_keys) = std::tie(like.order_by, like.primary_keys);
    if (table.partition_by.empty()) table.partition_by = like.partition_by;
  }
  table.columns = like.columns;
  std::erase_if(table.columns,
                [](const ColumnDefinition& column) { return column.kind == ColumnKind::kHidden; });
  for (ColumnDefinition& column : table.columns)
    std::tie(column.id, column.filler) = std::pair(0, std::nullopt);
  for (sql::Projection& projection : table.projections) projection.id = 0;
}

/// It has the columns of its local table, which takes its cluster and its key.
void describe_distributed(const sql::Create& create, Definition& table, BindContext& context) {
  if (create.select)
    fail(ErrorCode::kNotImplemented,
         "A Distributed table takes no AS SELECT. Insert into it instead.");
  if (table.local.database.empty()) table.local.database = context.settings().database;
  context.require(kMayAdminister, table.local);
  const DefinitionPtr local = holder_of(table.local, context)->about;
  context.require(kMayAdminister, local->name);
  if (local->name == table.name || !table.order_by.empty() || !table.partition_by.empty() ||
      !table.expiries.empty() || !table.projections.empty())
    fail(ErrorCode::kBadArguments,
         "A Distributed table stands for another, and has no keys or rows of its own.");
  for (const ColumnDefinition& column : table.columns) {
    const DataType& type = local->columns[local->require_column(column.name)].type;
    if (!column.type.is_nothing() && column.type != type)
      fail(ErrorCode::kTypeMismatch, "The column {} is {} in the local table.",
           excerpt(column.name), type.name());
  }
  table.local = local->name;
  table.columns = distribute(table, context)->columns;
}

void remove_table(Draft& draft, const TableName& name) {
  draft.tables.erase(name);
  draft.unsettle(name, "has been dropped");
}

void rename_table(Draft& draft, const TableName& from, const TableName& to) {
  std::ignore = draft.get(from);
  require_free(draft, to);
  draft.unsettle(to, "has been replaced");
  for (const auto& [name, table] : std::map(draft.tables)) {
    Table renamed = *table;
    renamed.about = with_renamed(*table->about, from, to);
    if (!renamed.about) continue;
    draft.tables.erase(name);
    draft.put(std::move(renamed));
  }
}

void exchange_tables(Draft& draft, const TableName& one, const TableName& other) {
  std::array tables = {*draft.get(one), *draft.get(other)};
  for (Table& table : tables) {
    auto about = std::make_shared<Definition>(*table.about);
    const TableName& name = about->name == one ? other : one;
    if (about->target == about->name) about->target = name;
    about->name = name;
    table.about = about;
    draft.put(table);
  }
  for (const TableName* name : {&one, &other}) draft.unsettle(*name, "has been exchanged");
}

}  // namespace

void require_free(const Snapshot& snapshot, const TableName& name) {
  snapshot.require_database(name.database);
  if (snapshot.find(name))
    fail(ErrorCode::kTableExists, "The table {} exists already.", excerpt(name.name));
}

void create_table(const sql::Create& create, BindContext& context) {
  const Settings& settings = context.settings();
  if (create.is_temporary && !create.table.database.empty())
    fail(ErrorCode::kBadArguments, "A temporary table is in no database.");
  Definition table{create.definition};
  table.name = {create.is_temporary || !create.table.database.empty() ? create.table.database
                                                                      : settings.database,
                create.table.name};
  table.time_zone = zone_of(settings);
  table.join_use_nulls = settings.join_use_nulls;
  table.database = settings.database;
  const auto make_room = [&](Draft& draft) {
    if (!table.weights.empty() && draft.weights_of(table.cluster) != table.weights)
      fail(ErrorCode::kCannotAlter,
           "The cluster was changed meanwhile, so nothing is done. Try again.");
    if (draft.find(table.name) && create.if_not_exists) return false;
    create.replaces ? void(draft.tables.erase(table.name)) : require_free(draft, table.name);
    draft.unsettle(table.name, "has been replaced");
    return true;
  };
  if (Draft trial{context.tables.around(table.name)}; !make_room(trial)) return;

  std::optional<Query> rows;
  if (create.like) take_likeness(create, *context.get_table(*create.like)->about, table);
  if (table.takes_rows() && !create.is_temporary && !context.statement->cluster.empty()) {
    table.cluster = context.statement->cluster;
    table.weights = context.tables.shared().weights_of(table.cluster);
  }
  if (table.engine == Engine::kDistributed) {
    describe_distributed(create, table, context);
  } else if (create.select && create.is_materialized) {
    describe_view(table, *create.select, context);
  } else if (create.select) {
    rows = to_query(table.is_view() ? bind_stored_query(table, table.query, {}, context)
                                    : bind_subquery(*create.select, context));
    for (const auto& [name, type] : table.columns.empty() ? rows->schema() : Schema())
      table.columns.push_back({name, type});
  }
  if (table.engine != Engine::kDistributed) complete_definition(table, context);
  if (create.is_materialized) return create_view(table, create.takes_rows, make_room, context);

  Parts parts;
  if (rows && create.takes_rows) {
    const auto about = std::make_shared<const Definition>(table);
    Schema given;
    for (const ColumnDefinition& column : table.columns) {
      if (column.kind == ColumnKind::kOrdinary) given.push_back({column.name, column.type});
    }
    QueryMonitor& monitor = context.query.monitor();
    std::atomic<std::uint64_t> row_count = 0;
    for (const PartPtr& part : write_parts({std::move(*rows), given, &row_count}, about, context))
      parts.push_back(completed(about, part, context));
    monitor.rows_written = row_count.load();
    monitor.bytes_written = Table{about, parts}.bytes();
  }
  const TablePtr old =
      create.replaces ? context.tables.around(table.name).find(table.name) : nullptr;
  const std::optional reserved =
      old ? std::make_optional<ReservedTable>(*old->about, context) : std::nullopt;
  context.tables.catalog_of(table.name).commit([&](Draft& draft) {
    if (!make_room(draft)) return false;
    table.id = ++draft.last_number;
    draft.put({std::make_shared<const Definition>(table)});
    if (table.engine != Engine::kNull) draft.add_parts(table.name, parts);
    return true;
  });
}

void drop_table(const sql::Drop& drop, BindContext& context) {
  const TablePtr found = context.find_table(drop.table);
  const auto is_temporary = [](const TablePtr& table) {
    return table->about->name.database.empty();
  };
  if (drop.if_exists && (!found || (drop.only_temporary && !is_temporary(found)))) return;
  const TablePtr table =
      drop.only_rows ? holder_of(drop.table, context) : context.get_table(drop.table);
  if (drop.only_temporary && !is_temporary(table))
    fail(ErrorCode::kUnknownTable, "There is no temporary table {}.", excerpt(drop.table.name));
  if (drop.only_view && !table->about->is_view())
    fail(ErrorCode::kBadArguments, "{} is not a view.", excerpt(drop.table.name));
  std::vector<std::string> views;
  ReservedTable(*table->about, context).commit([&](Draft& draft, const TableName& name) {
    if (!drop.only_rows) return remove_table(draft, name);
    if (!draft.get(name)->parts.empty()) views = draft.unsettle(name, "has been truncated");
    draft.edit(name).parts.clear();
    draft.edit(name).has_expired_rows = false;
    draft.forgets_tokens.insert(table->about->id);
  });
  warn_of_views(views, context);
}

TableName in_database(const TableName& name, const BindContext& context) {
  return {name.database.empty() ? context.settings().database : name.database, name.name};
}

void rename_tables(const sql::Rename& rename, BindContext& context) {
  context.tables.shared_catalog().commit([&](Draft& draft) {
    for (const auto& [from, to] : rename.pairs) {
      (rename.exchanges ? exchange_tables : rename_table)(draft, in_database(from, context),
                                                          in_database(to, context));
      for (const TableName& name : {in_database(from, context), in_database(to, context)}) {
        if (const TablePtr table = draft.find(name)) std::ignore = chain_of(draft, table->about);
      }
    }
    return true;
  });
}

void create_database(const sql::ChangeDatabase& change, BindContext& context) {
  context.tables.shared_catalog().commit([&](Draft& draft) {
    if (!change.name.empty() && change.name != "system" &&
        draft.databases.insert(change.name).second)
      return true;
    if (!change.may_be_done)
      fail(ErrorCode::kDatabaseExists, "The database {} exists already.", excerpt(change.name));
    return false;
  });
}

void drop_database(const sql::ChangeDatabase& change, BindContext& context) {
  if (change.name == "default" || change.name.empty())
    fail(ErrorCode::kBadArguments, "The database 'default' cannot be dropped.");
  context.tables.shared_catalog().commit([&](Draft& draft) {
    if (change.may_be_done && !draft.databases.contains(change.name)) return false;
    draft.require_database(change.name);
    for (const auto& [name, table] : std::map(draft.tables)) {
      if (name.database == change.name) remove_table(draft, name);
    }
    draft.databases.erase(change.name);
    return true;
  });
}

}  // namespace tallystick
