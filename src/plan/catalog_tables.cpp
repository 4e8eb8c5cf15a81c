#include <fmt/ranges.h>
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <vector>
#include "plan/system_tables.h"
#include "sql/parser.h"
#include "sql/secrets.h"

namespace tallystick {
namespace {

using Rows = SystemTable::Rows;
using Text = std::string;

Value flag(bool holds) { return std::uint64_t{holds}; }
Text joined(std::span<const Text> texts) { return fmt::to_string(fmt::join(texts, ", ")); }

std::vector<TablePtr> all_tables(const BindContext& context) {
  std::vector<TablePtr> all;
  for (const Snapshot* snapshot : {&context.tables.shared(), &context.tables.temporary()}) {
    for (const auto& [name, table] : snapshot->tables) {
      if (context.sees(name.database) && name != kDeadLetters) all.push_back(table);
    }
  }
  return all;
}

Rows databases(const BindContext& context) {
  Rows rows;
  for (const Text& name : context.tables.shared().databases) {
    if (context.sees(name)) rows.push_back({name, "Atomic", ""});
  }
  rows.push_back({"system", "Atomic", ""});
  return rows;
}

Rows clusters(const BindContext& context) {
  Rows rows;
  const std::optional<std::uint32_t> own = context.tables.shared_catalog().own_shard();
  for (const auto& [name, weights] : context.tables.shared().clusters) {
    for (std::uint64_t shard = 0; shard < weights.size(); ++shard)
      rows.push_back({name, shard + 1, std::uint64_t{weights[shard]}, std::uint64_t{1},
                      flag(!own || *own == shard)});
  }
  return rows;
}

Rows tables(const BindContext& context) {
  Rows rows;
  for (const TablePtr& table : all_tables(context)) {
    const Definition& about = *table->about;
    const auto count = [&](std::uint64_t number) {
      return about.takes_rows() ? Value(number) : Value();
    };
    rows.push_back(
        {about.name.database, about.name.name,
         Text(sql::kEngineNames[static_cast<int>(about.is_materialized() ? Engine::kNone
                                                                         : about.engine)]),
         flag(about.name.database.empty()), sql::without_keys(about.text()), count(table->rows()),
         count(table->bytes()), count(table->parts.size()), about.partition_by,
         joined(about.order_by),
         joined(std::span(about.order_by)
                    .first(about.primary_keys > 0 ? about.primary_keys : about.order_by.size())),
         about.comment, context.tables.catalog_of(about.name).board().last_error(about.id)});
  }
  for (const SystemTable& table : system_tables())
    rows.push_back({"system", Text(table.name), "System", flag(false), "", Value(), Value(),
                    Value(), "", "", "", "", ""});
  return rows;
}

/// The length in bytes, and the precision, its radix and the scale, as far as the type has them.
std::array<Value, 4> measures_of(const DataType& type) {
  using Count = std::uint64_t;
  if (type.is_fixed_string()) return {Count{type.length}};
  if (type.is_decimal())
    return {Value(), static_cast<Count>(type.precision), Count{10}, static_cast<Count>(type.scale)};
  if (type.is_integer()) return {Value(), Count{type.width()} * 8, Count{2}, Count{0}};
  return {};
}

void add_columns(const Definition& table, Rows& rows) {
  for (std::uint64_t position = 0; const ColumnDefinition& column : table.columns) {
    if (column.kind == ColumnKind::kHidden) continue;
    const auto key = std::ranges::find(table.order_by, column.name);
    const bool is_primary = key != table.order_by.end() &&
                            (table.primary_keys == 0 ||
                             std::cmp_less(key - table.order_by.begin(), table.primary_keys));
    const auto [length, precision, radix, scale] = measures_of(column.type);
    rows.push_back({table.name.database, table.name.name, column.name, column.type.name(),
                    ++position, Text(column.default_kind()), column.default_text, column.comment,
                    column.codecs.empty() ? "" : "CODEC(" + joined(column.codecs) + ')',
                    flag(table.is_key(column)), flag(is_primary), length, precision, radix, scale});
  }
}

Rows columns(const BindContext& context) {
  Rows rows;
  for (const TablePtr& table : all_tables(context)) add_columns(*table->about, rows);
  for (const SystemTable& table : system_tables()) {
    Definition about;
    about.name = {"system", Text(table.name)};
    for (const auto& [name, type] : sql::parse_structure(table.structure))
      about.columns.push_back({name, type});
    add_columns(about, rows);
  }
  return rows;
}

/// The days of its first column of dates or times that the table is partitioned by. 0 if there is
/// none.
std::array<Value, 2> days_of(const Part& part, const Definition& table) {
  for (const ColumnDefinition& column : table.columns) {
    const Part::StoredColumn* stored = part.find(column.id);
    const bool has_seconds = column.type.id == TypeId::kDateTime;
    if (stored == nullptr || (!has_seconds && column.type.id != TypeId::kDate) ||
        table.partition_by.find(column.name) == Text::npos)
      continue;
    const auto day = [&](const Value& bound) -> Value {
      const auto* count = std::get_if<std::uint64_t>(&bound);
      return count != nullptr ? *count / (has_seconds ? 24 * 60 * 60 : 1) : 0;
    };
    return {day(stored->bounds.least), day(stored->bounds.greatest)};
  }
  return {std::uint64_t{0}, std::uint64_t{0}};
}

Rows parts(const BindContext& context) {
  Rows rows;
  for (const TablePtr& table : all_tables(context)) {
    const Definition& about = *table->about;
    for (const PartPtr& part : about.is_merge_tree() ? table->parts : Parts()) {
      std::vector<Text> projections;
      for (const sql::Projection& projection : about.projections) {
        if (part->projections.contains(projection.id)) projections.push_back(projection.name);
      }
      const auto [first_day, last_day] = days_of(*part, about);
      const std::uint64_t bytes = Table{nullptr, {part}}.bytes();
      rows.push_back({about.name.database, about.name.name,
                      about.partition_by.empty() ? "tuple()" : part->partition, part->partition,
                      part->name(), flag(true), part->rows, part->rows - part->live_rows(), bytes,
                      part->file->path(), joined(projections), bytes, part->time, first_day,
                      last_day, Text(sql::kEngineNames[static_cast<int>(about.engine)]),
                      std::uint64_t{part->shard + 1}});
    }
  }
  return rows;
}

Rows merges(const BindContext& context) {
  Rows rows;
  for (const auto& merge : context.tables.shared_catalog().board().merges()) {
    if (!context.sees(merge->table->name.database)) continue;
    const Table input{nullptr, merge->parts};
    const std::uint64_t rows_read = merge->monitor.rows_read;
    rows.push_back(
        {merge->table->name.database, merge->table->name.name, merge->parts[0]->partition,
         std::chrono::duration<double>(std::chrono::steady_clock::now() - merge->start).count(),
         std::min(static_cast<double>(rows_read) / static_cast<double>(input.rows()), 1.0),
         merge->parts.size(), input.bytes(), rows_read});
  }
  return rows;
}

Rows views(const BindContext& context) {
  Rows rows;
  for (const auto& [name, view] : context.tables.shared().tables) {
    const Definition& about = *view->about;
    if (about.is_materialized() && context.sees(name.database))
      rows.push_back({name.database, name.name, about.source.text(), about.target.text(),
                      flag(view->drift.empty()), view->drift, sql::without_keys(about.query)});
  }
  return rows;
}

/// All for an administrator of the server, and else only oneself.
std::vector<User> visible_users(const BindContext& context) {
  std::vector<User> visible;
  for (const auto& [name, user] : *context.tables.shared().users) {
    if (context.sees_user(name)) visible.push_back(user);
  }
  return visible;
}

Rows users(const BindContext& context) {
  Rows rows;
  for (const User& user : visible_users(context))
    rows.push_back({user.name, user.password_hash.empty() ? "no_password" : "scrypt"});
  return rows;
}

Rows grants(const BindContext& context) {
  Rows rows;
  for (const User& user : visible_users(context)) {
    for (const auto& [database, privileges] : user.grants)
      rows.push_back({user.name, database.empty() ? Value() : database,
                      grant_text(privileges, database, user.name)});
  }
  return rows;
}

constexpr auto kTables = std::to_array<SystemTable>({
    {"databases", "name String, engine String, comment String", databases},
    {"tables",
     "database String, name String, engine String, is_temporary UInt8, create_table_query String, "
     "total_rows Nullable(UInt64), "
     "total_bytes Nullable(UInt64), parts Nullable(UInt64), partition_key String, sorting_key "
     "String, primary_key String, comment String, "
     "merge_error String",
     tables},
    {"columns",
     "database String, table String, name String, type String, position UInt64, default_kind "
     "String, default_expression String, "
     "comment String, compression_codec String, is_in_sorting_key UInt8, is_in_primary_key UInt8, "
     "character_octet_length Nullable(UInt64), numeric_precision Nullable(UInt64), "
     "numeric_precision_radix Nullable(UInt64), numeric_scale Nullable(UInt64)",
     columns},
    {"parts",
     "database String, table String, partition String, partition_id String, name String, active "
     "UInt8, rows UInt64, deleted_rows UInt64, "
     "bytes_on_disk UInt64, path String, projections String, bytes UInt64, modification_time "
     "DateTime, min_date Date, max_date Date, engine String, shard_num UInt32",
     parts},
    {"clusters",
     "cluster String, shard_num UInt32, shard_weight UInt32, replica_num UInt32, is_local UInt8",
     clusters},
    {"merges",
     "database String, table String, partition_id String, elapsed Float64, progress Float64, "
     "num_parts UInt64, "
     "total_size_bytes_compressed UInt64, rows_read UInt64",
     merges},
    {"users", "name String, auth_type String", users},
    {"grants", "user_name String, database Nullable(String), statement String", grants},
    {"views",
     "database String, name String, source String, target String, in_step UInt8, reason String, "
     "query String",
     views},
});

}  // namespace

std::span<const SystemTable> catalog_tables() { return kTables; }

}  // namespace tallystick
