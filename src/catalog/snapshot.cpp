#include "catalog/snapshot.h"

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>
#include "base/text.h"

namespace tallystick {

TablePtr Snapshot::find(const TableName& name) const {
  const auto found = tables.find(name);
  return found != tables.end() ? found->second : nullptr;
}

TablePtr Snapshot::get(const TableName& name) const {
  if (TablePtr table = find(name)) return table;
  require_database(name.database);
  std::vector<std::string_view> names;
  for (const auto& [known, table] : tables) {
    if (known.database == name.database) names.push_back(known.name);
  }
  fail(ErrorCode::kUnknownTable, "There is no table {}.{}",
       excerpt(name.database == "default" || name.database.empty() ? name.name : name.text()),
       tables.empty() ? " To read a file, write FROM file('name.csv')."
                      : suggestion(name.name, names));
}

TablePtr Snapshot::get(const Definition& table) const {
  if (TablePtr named = find(table.name); named && named->about->id == table.id) return named;
  for (const auto& [name, other] : tables) {
    if (other->about->id == table.id) return other;
  }
  fail(ErrorCode::kUnknownTable, "The table {} was dropped meanwhile.", excerpt(table.name.name));
}

std::vector<TablePtr> Snapshot::views_of(const TableName& source) const {
  std::vector<TablePtr> views;
  for (const auto& [name, table] : tables) {
    if (table->about->source == source) views.push_back(table);
  }
  return views;
}

void Snapshot::require_database(const std::string& database) const {
  if (database.empty() || databases.contains(database)) return;
  if (database == "system")
    fail(ErrorCode::kBadArguments, "The database 'system' cannot be changed.");
  const std::vector<std::string_view> names(databases.begin(), databases.end());
  fail(ErrorCode::kUnknownDatabase, "There is no database {}.{}", excerpt(database),
       suggestion(database, names));
}

const Weights& Snapshot::weights_of(const std::string& cluster) const {
  if (const auto found = clusters.find(cluster); found != clusters.end()) return found->second;
  std::vector<std::string_view> names;
  for (const auto& [name, weights] : clusters) names.push_back(name);
  fail(ErrorCode::kUnknownCluster, "There is no cluster {}. CREATE CLUSTER makes one.{}",
       excerpt(cluster), suggestion(cluster, names));
}

Table& Snapshot::edit(const TableName& name) {
  const auto copy = std::make_shared<Table>(*get(name));
  tables[name] = copy;
  return *copy;
}

void Snapshot::put(Table table) {
  if (table.about->name != kDeadLetters) require_database(table.about->name.database);
  TablePtr& place = tables[table.about->name];
  place = std::make_shared<const Table>(std::move(table));
}

void Snapshot::add_parts(const TableName& table, const Parts& parts) {
  if (parts.empty()) return;
  Parts& all = edit(table).parts;
  for (PartPtr part : parts) {
    if (part->order == 0) {
      const auto ordered = std::make_shared<Part>(*part);
      ordered->order = ++last_number;
      part = ordered;
    }
    all.insert(std::ranges::upper_bound(all, part->order, {}, &Part::order), part);
  }
}

bool Snapshot::remove_parts(const TableName& table, const Parts& parts) {
  const std::unordered_set<PartPtr> gone(parts.begin(), parts.end());
  const auto is_gone = [&](const PartPtr& part) { return gone.contains(part); };
  if (std::cmp_not_equal(std::ranges::count_if(get(table)->parts, is_gone), gone.size()))
    return false;
  if (!gone.empty()) std::erase_if(edit(table).parts, is_gone);
  return true;
}

std::vector<std::string> Snapshot::unsettle(const TableName& table,
                                            std::string_view what_happened) {
  std::vector<std::string> readers;
  for (const auto& [name, view] : tables) {
    const bool reads = view->about->source == table;
    if (reads) readers.push_back(name.text());
    if ((reads || view->about->target == table) && view->drift.empty())
      edit(name).drift = fmt::format("its {} {}", reads ? "source" : "target", what_happened);
  }
  return readers;
}

}  // namespace tallystick
