#include "catalog/table.h"

#include <fmt/ranges.h>
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include "base/text.h"

namespace tallystick {
namespace {

std::string column_text(const ColumnDefinition& column) {
  std::string text = in_quotes(column.name, '`') + ' ' + column.type.name();
  if (!column.default_text.empty())
    text += fmt::format(" {} {}", column.default_kind(), column.default_text);
  if (!column.comment.empty()) text += " COMMENT " + in_quotes(column.comment, '\'');
  if (!column.codecs.empty()) text += fmt::format(" CODEC({})", fmt::join(column.codecs, ", "));
  return text;
}

std::string key_text(std::span<const std::string> keys) {
  return keys.size() == 1
             ? keys[0]
             : fmt::format("{}({})", keys.empty() ? "tuple" : "", fmt::join(keys, ", "));
}

std::string storage_text(const Definition& table) {
  std::vector<std::string> list;
  for (const ColumnDefinition& column : table.columns) {
    if (column.kind != ColumnKind::kHidden) list.push_back(column_text(column));
  }
  for (const sql::Projection& projection : table.projections)
    list.push_back(fmt::format("PROJECTION {} ({})", as_name(projection.name), projection.query));
  std::string text = fmt::format("\n(\n    {}\n)\nENGINE = {}", fmt::join(list, ",\n    "),
                                 sql::kEngineNames[static_cast<int>(table.engine)]);

  list.clear();
  for (const std::string& column : table.engine_columns) list.push_back(as_name(column));
  if (table.engine == Engine::kSumming && list.size() > 1) list = {key_text(list)};
  if (!list.empty()) text += fmt::format("({})", fmt::join(list, ", "));
  if (!table.partition_by.empty()) text += "\nPARTITION BY " + table.partition_by;
  if (table.primary_keys > 0)
    text += "\nPRIMARY KEY " + key_text(std::span(table.order_by).first(table.primary_keys));
  if (table.is_merge_tree()) text += "\nORDER BY " + key_text(table.order_by);
  for (const sql::Expiry& expiry : table.expiries)
    text += (&expiry == table.expiries.data() ? "\nTTL " : ", ") + expiry.text;
  list.clear();
  for (const auto& [name, value] : table.settings)
    list.push_back(fmt::format("{} = {}", name, in_quotes(value, '\'')));
  if (!list.empty()) text += fmt::format("\nSETTINGS {}", fmt::join(list, ", "));
  if (!table.comment.empty()) text += "\nCOMMENT " + in_quotes(table.comment, '\'');
  return text;
}

}  // namespace

std::size_t Definition::position_of(std::uint32_t column_id) const {
  return std::ranges::find(columns, column_id, &ColumnDefinition::id) - columns.begin();
}

std::size_t Definition::position_of(std::string_view column) const {
  return std::ranges::find(columns, column, &ColumnDefinition::name) - columns.begin();
}

std::size_t Definition::require_column(std::string_view column) const {
  const std::size_t position = position_of(column);
  if (position < columns.size() && columns[position].kind != ColumnKind::kHidden) return position;
  std::vector<std::string_view> names;
  for (const ColumnDefinition& known : columns) {
    if (known.kind != ColumnKind::kHidden) names.push_back(known.name);
  }
  fail(ErrorCode::kNoSuchColumn, "The table {} has no column {}.{}", excerpt(name.name),
       excerpt(column), suggestion(column, names));
}

std::string Definition::text() const {
  std::string text = fmt::format(
      "CREATE {}{} {}", name.database.empty() ? "TEMPORARY " : "",
      is_materialized() ? "MATERIALIZED VIEW" : (is_view() ? "VIEW" : "TABLE"), name.text());
  if (engine == Engine::kDistributed)
    return fmt::format("{} AS {}\nENGINE = Distributed({}, {}, {}{}{})", text, local.text(),
                       in_quotes(cluster, '\''), in_quotes(local.database, '\''),
                       in_quotes(local.name, '\''), sharding_key.empty() ? "" : ", ", sharding_key);
  if (!cluster.empty()) text += " ON CLUSTER " + as_name(cluster);
  if (engine == Engine::kNone) text += " TO " + target.text();
  if (takes_rows() || is_kafka()) text += storage_text(*this);
  return is_view() ? text + "\nAS " + query : text;
}

std::uint64_t Table::rows() const {
  std::uint64_t rows = 0;
  for (const PartPtr& part : parts) rows += part->live_rows();
  return rows;
}

std::uint64_t Table::bytes() const {
  std::uint64_t bytes = 0;
  for (const PartPtr& part : parts) {
    for (const auto& file : part->files()) bytes += file->record().size;
  }
  return bytes;
}

std::map<std::string, Parts> Table::partitions() const {
  std::map<std::string, Parts> partitions;
  for (const PartPtr& part : parts) partitions[part->partition].push_back(part);
  return partitions;
}

std::map<std::uint32_t, Parts> Table::shards() const {
  std::map<std::uint32_t, Parts> shards;
  for (const PartPtr& part : parts) shards[part->shard].push_back(part);
  return shards;
}

}  // namespace tallystick
