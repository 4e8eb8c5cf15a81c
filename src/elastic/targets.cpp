#include "elastic/targets.h"

#include <algorithm>

namespace tallystick::elastic {
namespace {

/// Names that start with _ are those of tables behind transforms, and no index can have one.
bool is_listed(const TableName& table, std::string_view pattern) {
  if (table.name.starts_with('_') || (table.name.starts_with('.') && !pattern.starts_with('.')))
    return false;
  return (table.database != "default") == (pattern.find(':') != std::string_view::npos);
}

}  // namespace

IndexPtr Targets::of(const DefinitionPtr& table) {
  {
    const std::scoped_lock lock(mutex_);
    const auto found = known_.find(table->id);
    if (found != known_.end() && found->second->about == table) return found->second;
  }
  const auto index = std::make_shared<const Index>(table);
  const std::scoped_lock lock(mutex_);
  std::erase_if(known_, [](const auto& one) { return one.second->about.use_count() == 1; });
  return known_[table->id] = index;
}

std::vector<Target> Targets::resolve(std::string_view names, const BindContext& context,
                                     Leniency leniency) {
  const Snapshot& snapshot = context.tables.shared();
  std::map<std::string, Target> found;
  const auto add = [&](const TablePtr& table, const Json& filter) {
    const auto [place, is_new] =
        found.try_emplace(index_name(table->about->name), Target{of(table->about), table});
    std::vector<Json>& filters = place->second.filters;
    if (filter.is_null()) filters.clear();
    if (!filter.is_null() && (is_new || !filters.empty())) filters.push_back(filter);
  };
  for (const std::string& name : split(names.empty() || names == "_all" ? "*" : names, ",")) {
    check_cancelled();
    if (name.starts_with('-')) {
      std::erase_if(found, [&](const auto& one) { return matches(name.substr(1), one.first); });
      continue;
    }
    const bool is_pattern = name.find('*') != std::string::npos;
    if (!is_pattern && !context.sees(table_named(name).database))
      context.require(kMayRead, table_named(name));
    if (const TablePtr table = snapshot.find(table_named(name))) {
      add(table, {});
      continue;
    }
    bool has_any = false;
    for (const auto& [own, table] : snapshot.tables) {
      if (!context.sees(own.database) || (is_pattern && !is_listed(own, name))) continue;
      if (matches(name, index_name(own))) add(table, {});
      if (table->about->index.empty()) continue;
      const IndexPtr index = of(table->about);
      for (const auto& [alias, about] : members_of(index->aliases(), "")) {
        if (!matches(name, alias)) continue;
        add(table, member(about, "filter"));
        has_any = true;
      }
    }
    if (!is_pattern && !has_any && !leniency.ignores_missing) fail_for_missing(name);
  }
  if (found.empty() && !leniency.allows_none) fail_for_missing(names);
  std::vector<Target> targets;
  for (auto& [name, target] : found) targets.push_back(std::move(target));
  return targets;
}

IndexPtr Targets::for_writing(std::string_view name, const BindContext& context) {
  if (const TablePtr table = context.tables.shared().find(table_named(name)))
    return of(table->about);
  if (name.empty() || name == "_all" || name.find_first_of("*,") != std::string_view::npos)
    refuse(400, "invalid_index_name_exception", "{} must be the name of one index.", marked(name));
  const std::vector<Target> targets = resolve(name, context, {.ignores_missing = true});
  for (const Target& target : targets) {
    const Json& writes = member(member(target.index->aliases(), name), "is_write_index");
    if (writes.is_null() ? targets.size() == 1 : flag_of(writes)) return target.index;
  }
  if (!targets.empty()) illegal("no write index is defined for alias {}", marked(name));
  return nullptr;
}

void fail_for_missing(std::string_view index) {
  refuse(404, "index_not_found_exception", "no such index {}", marked(index));
}

void require_change(Privileges wanted, const TableName& table, const BindContext& context) {
  if (context.settings().readonly != 0)
    fail(ErrorCode::kReadOnly, "This would change something, but readonly is set.");
  context.require(wanted, table);
}

}  // namespace tallystick::elastic
