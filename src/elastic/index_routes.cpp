#include <fmt/ranges.h>
#include <deque>
#include "elastic/handlers.h"
#include "elastic/queries.h"
#include "elastic/summaries.h"
#include "elastic/templates.h"
#include "tables/create_and_drop.h"
#include "tables/merges.h"

namespace tallystick::elastic {

namespace {

/// Runs `change` for each index of the request, with nobody else changing it.
void change_each(const Call& call,
                 const std::function<void(const Index&, ReservedTable&)>& change) {
  const std::vector<Target> targets = call.targets();
  for (const Target& target : targets)
    require_change(kMayAdminister, target.index->about->name, call.context);
  for (const Target& target : targets) {
    const auto lock = call.shared.lock(*target.index);
    ReservedTable reserved(*target.index->about, call.context);
    change(*call.shared.targets.of(reserved.about()), reserved);
  }
  call.acknowledge();
}

/// Changes to the aliases of several indices, which are one commit.
class AliasChanges {
 public:
  explicit AliasChanges(const Call& call) : call_(call) {}

  void add(const std::string& indices, const std::string& alias, const Json& about) {
    for (const Target& target : find(indices)) {
      std::ignore = condition_of(member(about, "filter"), *target.index, 0);
      steps_[target.index->about->id].second.emplace_back(alias, read_alias(alias, about));
    }
  }

  void remove(const std::string& indices, const std::string& pattern, bool must_exist) {
    bool has_any = false;
    for (const Target& target : find(indices)) {
      for (const auto& [alias, about] : members_of(target.index->aliases(), "")) {
        if (pattern != "_all" && !matches(pattern, alias)) continue;
        steps_[target.index->about->id].second.emplace_back(alias, Json());
        has_any = true;
      }
    }
    if (must_exist && !has_any)
      refuse(404, "aliases_not_found_exception", "aliases {} missing", marked(pattern));
  }

  void commit() const {
    std::deque<ReservedTable> reserved;
    std::vector<DefinitionPtr> changed;
    for (const auto& [id, steps] : steps_) {
      const IndexPtr index =
          call_.shared.targets.of(reserved.emplace_back(*steps.first, call_.context).about());
      Json stored = index->stored;
      for (const auto& [alias, about] : steps.second) {
        stored["aliases"][alias] = about;
        if (about.is_null()) stored["aliases"].erase(alias);
      }
      const auto table = std::make_shared<Definition>(*index->about);
      table->index = index_text(stored, index->mapping);
      changed.push_back(table);
    }
    call_.context.tables.shared_catalog().commit([&](Draft& draft) {
      for (std::size_t i = 0; i < changed.size(); ++i) {
        if (draft.get(*changed[i])->about != reserved[i].about())
          illegal("An index was renamed meanwhile, so nothing is done. Try again.");
        draft.edit(changed[i]->name).about = changed[i];
        for (const auto& [alias, about] : steps_.at(changed[i]->id).second) {
          if (!about.is_null() && draft.find(table_named(alias)))
            refuse(400, "invalid_alias_name_exception",
                   "Invalid alias name {}, an index has that name", marked(alias));
        }
      }
      return true;
    });
    call_.acknowledge();
  }

 private:
  std::vector<Target> find(const std::string& indices) {
    if (indices.empty()) illegal("One of [index] or [indices] is required");
    const std::vector<Target> targets =
        call_.shared.targets.resolve(indices, call_.context, {.allows_none = false});
    for (const Target& target : targets) {
      require_change(kMayAdminister, target.index->about->name, call_.context);
      steps_[target.index->about->id].first = target.index->about;
    }
    return targets;
  }

  const Call& call_;
  /// By the id of a table: it, and aliases with what they become, which is null for nothing.
  std::map<std::uint64_t, std::pair<DefinitionPtr, std::vector<std::pair<std::string, Json>>>>
      steps_;
};

void drop_indices(const Call& call, bool of_streams) {
  std::vector<IndexPtr> indices;
  for (const std::string& name : split(call.part("index"), ",")) {
    // They would also find the tables that SQL has made.
    if (name == "_all" || name.find('*') != std::string::npos)
      illegal("Wildcard expressions or all indices are not allowed");
    for (const Target& target : call.targets(name, call.parameters)) {
      if (target.index->name != name)
        illegal(
            "The provided expression {} matches an alias, specify the corresponding concrete "
            "indices instead.",
            marked(name));
      if (of_streams && !target.index->stored.contains("stream")) fail_for_missing(name);
      require_change(kMayAdminister, target.index->about->name, call.context);
      indices.push_back(target.index);
    }
  }
  for (const IndexPtr& index : indices) {
    detach_summaries(index->about->name, call.context);
    drop_table({.table = index->about->name, .if_exists = true}, call.context);
  }
  call.acknowledge();
}

}  // namespace

void put_index(Call& call) {
  const std::string name = call.part("index");
  check_new_index(name, call);
  Blueprint blueprint = blueprint_for(name, call.context);
  blueprint.add(parse_json(call.body));
  create_index(name, blueprint, call);
  call.answer({{"acknowledged", true}, {"shards_acknowledged", true}, {"index", name}});
}

void delete_index(Call& call) { drop_indices(call, false); }

void change_stream(Call& call) {
  if (call.request.method == "DELETE") return drop_indices(call, true);
  const Blueprint blueprint = blueprint_for(call.part("index"), call.context);
  if (!blueprint.stored.contains("stream"))
    illegal("no matching index template found for data stream {}", marked(call.part("index")));
  create_index(call.part("index"), blueprint, call);
  call.acknowledge();
}

void put_mapping(Call& call) {
  const Json body = parse_json(call.body);
  change_each(call, [&](const Index& index, ReservedTable& reserved) {
    if (!index.takes_documents())
      illegal("The mapping of {} follows its columns. Change those with SQL.", marked(index.name));
    Mapping mapping = index.mapping;
    mapping.merge(body, false);
    change_index(reserved, index.stored, mapping, missing_columns(mapping, *index.about));
  });
}

void put_settings(Call& call) {
  const Json body = parse_json(call.body);
  const Json settings = flat_settings(body.contains("settings") ? body["settings"] : body);
  if (settings.contains("sort.field")) illegal("The setting [index.sort.field] cannot be changed.");
  change_each(call, [&](const Index& index, ReservedTable& reserved) {
    Json stored = index.stored;
    stored["settings"].merge_patch(settings);
    change_index(reserved, stored, index.mapping);
  });
}

void change_aliases(Call& call) {
  const Json body = parse_json(call.body);
  Options options(body, "aliases");
  AliasChanges changes(call);
  for (const Json& action : list_of(options.required("actions"))) {
    const auto& [kind, given] = only_member(action, "actions");
    if (kind != "add" && kind != "remove") illegal("The action {} is not supported.", marked(kind));
    Json about = given;
    const auto take = [&](const char* one, const char* several) {
      const std::vector<std::string> names =
          names_of(member(given, given.contains(one) ? one : several));
      if (names.empty()) illegal("One of [{}] or [{}] is required", one, several);
      about.erase(given.contains(one) ? one : several);
      return names;
    };
    const std::string indices = fmt::to_string(fmt::join(take("index", "indices"), ","));
    for (const std::string& alias : take("alias", "aliases"))
      kind == "add" ? changes.add(indices, alias, about)
                    : changes.remove(indices, alias, Options(about, kind).flag("must_exist", true));
  }
  options.finish();
  changes.commit();
}

void change_alias(Call& call) {
  AliasChanges changes(call);
  for (const std::string& alias : split(call.part("name"), ","))
    call.request.method == "DELETE" ? changes.remove(call.part("index"), alias, true)
                                    : changes.add(call.part("index"), alias, parse_json(call.body));
  changes.commit();
}

void refresh(Call& call) {
  std::ignore = call.targets();
  call.out.text = fmt::format("{{{}}}", kShards);
}

void force_merge(Call& call) {
  for (const Target& target : call.targets()) {
    require_change(kMayAdminister, target.index->about->name, call.context);
    if (target.index->about->is_merge_tree())
      optimize_table({target.index->about->name}, call.context);
  }
  refresh(call);
}

}  // namespace tallystick::elastic
