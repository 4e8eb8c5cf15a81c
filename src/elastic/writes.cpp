#include "elastic/writes.h"

#include <absl/container/flat_hash_map.h>
#include "elastic/documents.h"
#include "elastic/templates.h"
#include "tables/inserts.h"
#include "tables/replacements.h"

namespace tallystick::elastic {

namespace {

using enum Write::Action;
using FoundDocuments = std::map<std::string, Found, std::less<>>;

/// The writes to one index, in turn, against what it has at one moment.
class Round {
 public:
  Round(const IndexPtr& index, FoundDocuments found, std::size_t id_count, BindContext& context)
      : documents(index,
                  [this, index, &context](const ColumnDefinition& column, bool to_double) {
                    const auto [known, is_new] = reasons_.try_emplace({column.id, to_double});
                    return is_new ? known->second = why_fixed(*index, column, to_double, context)
                                  : known->second;
                  }),
        found_(std::move(found)),
        name_(index->about->name),
        context_(context),
        places_(id_count) {
    latest_.reserve(id_count);
  }

  void prefetch(const Write& write) const { places_.prefetch(write.id); }

  void add(Write& write, bool has_own_id) {
    try {
      write.error.reset();
      if (has_own_id) return add_with_id(write);
      documents.add(write.id, 1, write.body);
      write.result = "created";
    } catch (const Refusal& refusal) {
      write.error = refusal;
    }
  }

  Documents documents;
  FoundRows gone;

 private:
  /// A document as the writes so far have left it.
  struct Latest {
    bool exists = false;
    std::uint64_t version = 0;
    std::optional<std::uint32_t> number;  ///< Among `documents`.
    std::string_view source;
  };

  void add_with_id(Write& write) {
    const auto stored = found_.find(write.id);
    const auto [place, is_new] = places_.try_emplace(write.id, latest_.size());
    if (is_new)
      latest_.push_back(stored != found_.end()
                            ? Latest{true, stored->second.version, {}, stored->second.source}
                            : Latest());
    Latest& latest = latest_[place->second];
    if (latest.exists && write.action == kCreate) {
      // A bad document is told so first, since shippers take a conflict for success.
      documents.drop(documents.add(write.id, 1, write.body));
      refuse(409, "version_conflict_engine_exception",
             "{}: version conflict, document already exists (current version [{}])",
             marked(write.id), latest.version);
    }
    try {
      if (latest.exists || write.action >= kUpdate) context_.require(kMayChangeRows, name_);
    } catch (const Error& error) {
      throw Refusal::of(error);
    }
    const std::optional source =
        write.action == kUpdate ? updated(write, latest) : std::optional(write.body);
    write.version = latest.version + (source ? 1 : 0);
    write.result = !source ? "noop"
                           : (write.action == kDelete ? (latest.exists ? "deleted" : "not_found")
                                                      : (latest.exists ? "updated" : "created"));
    if (!source) return;
    const Latest next =
        write.action == kDelete
            ? Latest{false, write.version}
            : Latest{true, write.version, documents.add(write.id, write.version, *source), *source};
    if (latest.number) {
      documents.drop(*latest.number);
    } else if (latest.exists) {
      for (const auto& [part, row] : stored->second.places) gone[part].add(row);
    }
    latest = next;
  }

  /// Nothing if it changes nothing.
  std::optional<std::string_view> updated(const Write& write, const Latest& latest) {
    const Json body = parse_json(write.body);
    Options options(body, "update");
    if (options.has("script"))
      illegal("[script] is not supported in an update. Send the changed fields as [doc].");
    const Json& changes = options.required("doc");
    std::ignore = members_of(changes, "doc");
    const Json& first = options.flag("doc_as_upsert") ? changes : options["upsert"];
    const bool detects_noop = options.flag("detect_noop", true);
    options.ignore("upsert");
    options.choice("_source", {"false"});
    options.finish();
    if (!latest.exists && first.is_null())
      refuse(404, "document_missing_exception", "{}: document missing", marked(write.id));
    const Json before = latest.exists ? parse_json(latest.source) : Json();
    Json after = latest.exists ? before : first;
    if (latest.exists) merge_into(after, changes);
    if (detects_noop && after == before) return std::nullopt;
    room_.grow(sources_.emplace_back(dump(after)).size());
    return sources_.back();
  }

  FoundDocuments found_;
  TableName name_;
  BindContext& context_;
  absl::flat_hash_map<std::string_view, std::uint32_t> places_;  ///< Of each id, in latest_.
  std::vector<Latest> latest_;
  std::deque<std::string> sources_;
  Reservation room_;
  std::map<std::pair<std::uint32_t, bool>, std::string> reasons_;
};

void write_to(IndexPtr index, std::span<Write* const> writes, const Call& call) {
  BindContext& context = call.context;
  std::vector<std::string_view> ids;
  std::vector<bool> has_own_id;
  for (Write* write : writes) {
    has_own_id.push_back(!write->id.empty());
    write->id.empty() ? void(write->id = new_document_id()) : ids.push_back(write->id);
  }
  const bool has_updates = std::ranges::count(writes, kUpdate, &Write::action) > 0;
  // Documents without ids wait for nobody, unless they change the mapping.
  std::unique_lock lock =
      ids.empty() ? std::unique_lock<std::timed_mutex>() : call.shared.lock(*index);
  std::optional<ReservedTable> reserved;
  std::optional<Round> round;
  while (true) {
    context.tables.refresh();
    const TablePtr table = context.tables.shared().get(*index->about);
    index = call.shared.targets.of(table->about);
    require_writable(*index);
    FoundDocuments found = call.shared.ids.find(*index, table, ids, has_updates, context);
    if (!found.empty() && !reserved &&
        std::ranges::any_of(writes, [](const Write* one) { return one->action != kCreate; })) {
      // A merge would move the rows that are found.
      keep_parts_few(reserved.emplace(*index->about, context));
      continue;
    }
    round.emplace(index, std::move(found), ids.size(), context);
    for (std::size_t i = 0; i < writes.size(); ++i) {
      if (i % kBatchRows == 0) check_cancelled();
      if (i + 2 < writes.size() && has_own_id[i + 2]) round->prefetch(*writes[i + 2]);
      round->add(*writes[i], has_own_id[i]);
    }
    const std::optional mapping = round->documents.changed_mapping();
    if (!lock && (mapping || round->documents.has_large_numbers())) lock = call.shared.lock(*index);
    if (mapping && !reserved) reserved.emplace(*index->about, context);
    context.tables.refresh();
    if (lock && context.tables.shared().get(*index->about)->about != index->about) continue;
    if (mapping && reserved)
      change_index(*reserved, index->stored, *mapping, round->documents.changed_columns());
    break;
  }
  const DefinitionPtr about = reserved ? reserved->about() : index->about;
  // Shippers send some thousands at most. A bulk this large is part of a load.
  if (constexpr std::size_t kLoad = 10'000; writes.size() >= kLoad)
    hold_back_merges(context.tables.catalog_of(about->name), about);
  const Parts parts = write_parts(round->documents.rows(context), about, context);
  const Table written{about, parts};
  context.query.monitor().rows_written += written.rows();
  context.query.monitor().bytes_written += written.bytes();
  reserved && !round->gone.empty() ? replace_rows(*reserved, round->gone, parts)
                                   : void(commit_insert(about, parts, context));
}

IndexPtr index_for(const std::string& name, bool may_create, const Call& call) {
  if (!call.context.sees(table_named(name).database))
    call.context.require(kMayInsert, table_named(name));
  IndexPtr index = call.shared.targets.for_writing(name, call.context);
  if (!index && may_create) {
    try {
      create_index(name, blueprint_for(name, call.context), call);
    } catch (const Error& error) {
      // Another request may have made it meanwhile.
      if (error.code() != ErrorCode::kTableExists) throw;
      call.context.tables.refresh();
    }
    index = call.shared.targets.for_writing(name, call.context);
  }
  if (!index) fail_for_missing(name);
  require_change(kMayInsert, index->about->name, call.context);
  return index;
}

}  // namespace

void require_writable(const Index& index) {
  if (!index.takes_documents())
    illegal(
        "{} cannot take documents, since it was made by SQL or a transform. Use INSERT for a "
        "table, and write to the source of a view or transform.",
        marked(index.name));
  for (const char* block : {"blocks.write", "blocks.read_only", "blocks.read_only_allow_delete"}) {
    if (index.setting(block) == "true")
      refuse(403, "cluster_block_exception", "index {} blocked by: [index.{}]", marked(index.name),
             block);
  }
}

void carry_out(std::span<Write> writes, const Call& call) {
  constexpr std::size_t kMostIndices = 1000;
  std::map<std::string, std::vector<Write*>> by_name;
  auto last = by_name.end();
  for (Write& write : writes) {
    if (write.error) continue;
    if (last == by_name.end() || last->first != write.index)
      last = by_name.try_emplace(write.index).first;
    last->second.push_back(&write);
  }
  if (by_name.size() > kMostIndices)
    illegal("A bulk may write to at most {} indices.", kMostIndices);
  const auto attempt = [](std::span<Write* const> own, const auto& work) {
    try {
      work();
    } catch (const std::exception& error) {
      for (Write* write : own) write->error = write->error.value_or(Refusal::of(error));
    }
  };
  std::map<std::string, std::pair<IndexPtr, std::vector<Write*>>> by_index;
  for (const auto& [name, own] : by_name) {
    attempt(own, [&] {
      const IndexPtr index = index_for(
          name, std::ranges::any_of(own, [](const Write* one) { return one->action != kDelete; }),
          call);
      auto& [known, all] = by_index[index->name];
      known = index;
      all.insert(all.end(), own.begin(), own.end());
      std::inplace_merge(all.begin(), all.end() - std::ssize(own), all.end());
      for (Write* write : std::span(own).first(name != index->name ? own.size() : 0))
        write->index = index->name;
    });
  }
  for (const auto& [name, own] : by_index)
    attempt(own.second, [&] { write_to(own.first, own.second, call); });
}

}  // namespace tallystick::elastic
