#include <fmt/ranges.h>
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <vector>
#include "plan/system_tables.h"

namespace tallystick {
namespace {

using Rows = SystemTable::Rows;
using Text = std::string;

Value flag(bool holds) { return std::uint64_t{holds}; }
Text joined(std::span<const Text> texts) { return fmt::to_string(fmt::join(texts, ", ")); }

std::vector<TablePtr> all_tables(const VisibleTables& visible) {
  std::vector<TablePtr> all;
  for (const Snapshot* snapshot : {&visible.shared(), &visible.temporary()}) {
    for (const auto& [name, table] : snapshot->tables) all.push_back(table);
  }
  return all;
}

Rows databases(const VisibleTables& visible, const Settings&) {
  Rows rows;
  for (const Text& name : visible.shared().databases) rows.push_back({name});
  rows.push_back({"system"});
  return rows;
}

Rows tables(const VisibleTables& visible, const Settings&) {
  Rows rows;
  for (const TablePtr& table : all_tables(visible)) {
    const Definition& about = *table->about;
    const auto count = [&](std::uint64_t number) {
      return about.takes_rows() ? Value(number) : Value();
    };
    rows.push_back(
        {about.name.database, about.name.name,
         Text(sql::kEngineNames[static_cast<int>(about.is_materialized() ? Engine::kNone
                                                                         : about.engine)]),
         flag(about.name.database.empty()), about.text(), count(table->rows()),
         count(table->bytes()), count(table->parts.size()), about.partition_by,
         joined(about.order_by),
         joined(std::span(about.order_by)
                    .first(about.primary_keys > 0 ? about.primary_keys : about.order_by.size())),
         about.comment, visible.catalog_of(about.name).board().last_error(about.id)});
  }
  for (const SystemTable& table : system_tables())
    rows.push_back({"system", Text(table.name), "System", flag(false), "", Value(), Value(),
                    Value(), "", "", "", "", ""});
  return rows;
}

Rows columns(const VisibleTables& visible, const Settings&) {
  Rows rows;
  for (const TablePtr& table : all_tables(visible)) {
    const Definition& about = *table->about;
    for (std::uint64_t position = 0; const ColumnDefinition& column : about.columns) {
      if (column.kind == ColumnKind::kHidden) continue;
      rows.push_back({about.name.database, about.name.name, column.name, column.type.name(),
                      ++position, Text(column.default_kind()), column.default_text, column.comment,
                      column.codecs.empty() ? "" : "CODEC(" + joined(column.codecs) + ')',
                      flag(about.is_key(column))});
    }
  }
  return rows;
}

Rows parts(const VisibleTables& visible, const Settings&) {
  Rows rows;
  for (const TablePtr& table : all_tables(visible)) {
    const Definition& about = *table->about;
    for (const PartPtr& part : about.is_merge_tree() ? table->parts : Parts()) {
      std::vector<Text> projections;
      for (const sql::Projection& projection : about.projections) {
        if (part->projections.contains(projection.id)) projections.push_back(projection.name);
      }
      rows.push_back({about.name.database, about.name.name,
                      about.partition_by.empty() ? "tuple()" : part->partition, part->partition,
                      part->name(), flag(true), part->rows, part->rows - part->live_rows(),
                      Table{nullptr, {part}}.bytes(), part->file->path(), joined(projections)});
    }
  }
  return rows;
}

Rows merges(const VisibleTables& visible, const Settings&) {
  Rows rows;
  for (const auto& merge : visible.shared_catalog().board().merges()) {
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

Rows views(const VisibleTables& visible, const Settings&) {
  Rows rows;
  for (const auto& [name, view] : visible.shared().tables) {
    const Definition& about = *view->about;
    if (about.is_materialized())
      rows.push_back({name.database, name.name, about.source.text(), about.target.text(),
                      flag(view->drift.empty()), view->drift, about.query});
  }
  return rows;
}

constexpr auto kTables = std::to_array<SystemTable>({
    {"databases", "name String", databases},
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
     "comment String, compression_codec String, is_in_sorting_key UInt8",
     columns},
    {"parts",
     "database String, table String, partition String, partition_id String, name String, active "
     "UInt8, rows UInt64, deleted_rows UInt64, "
     "bytes_on_disk UInt64, path String, projections String",
     parts},
    {"merges",
     "database String, table String, partition_id String, elapsed Float64, progress Float64, "
     "num_parts UInt64, "
     "total_size_bytes_compressed UInt64, rows_read UInt64",
     merges},
    {"views",
     "database String, name String, source String, target String, in_step UInt8, reason String, "
     "query String",
     views},
});

}  // namespace

std::span<const SystemTable> catalog_tables() { return kTables; }

}  // namespace tallystick
