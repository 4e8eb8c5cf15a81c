#include "tables/inserts.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>
#include "base/hash.h"
#include "base/text.h"
#include "formats/source.h"
#include "plan/rollups.h"
#include "plan/stored_texts.h"
#include "plan/table_binder.h"
#include "tables/shards.h"

namespace tallystick {
namespace {

constexpr std::size_t kMostViews = 500;

void add_chain(const Snapshot& snapshot, const DefinitionPtr& table,
               std::vector<DefinitionPtr>& chain) {
  chain.push_back(table);
  if (!table) return;
  if (chain.size() > 2 * kMostViews + 1)
    fail(ErrorCode::kQueryTooDeep,
         "The views of {} feed each other in a circle, or an insert would reach more than {}.",
         excerpt(chain[0]->name.name), kMostViews);
  for (const TablePtr& view : snapshot.views_of(table->name)) {
    chain.push_back(view->about);
    const TablePtr target = snapshot.find(view->about->target);
    add_chain(snapshot, target ? target->about : nullptr, chain);
  }
}

Token token_for(const Definition& table, const BindContext& context) {
  std::string text = context.settings().insert_deduplication_token;
  const std::uint32_t process = context.tables.catalog_of(table.name).folder().writer;
  // An entry of PostgreSQL's index holds about 2,700 bytes.
  if (constexpr std::size_t kLongest = 2600; process != 0 && text.size() > kLongest)
    text = fmt::format("{} {:x} {:x}", text.substr(0, kLongest), stable_hash(text, 1),
                       stable_hash(text, 2));
  // Each process that shares a Memory table has rows of its own.
  const bool is_own = table.engine == Engine::kMemory && process != 0 && !text.empty();
  return {table.id, is_own ? fmt::format("{} {}", process, text) : text};
}

void on_behalf_of(const Definition& view, const std::function<void()>& work) {
  try {
    work();
  } catch (const TypeWidened&) {
    throw;
  } catch (const Error& error) {
    fail(error.code(), "The view {} has failed, so nothing is inserted. {}",
         printable(view.name.text()), error.what());
  }
}

void warn_of_duplicate(const BindContext& context) {
  context.query.monitor().warn(
      fmt::format("The table has had an insert with the token {}, so this one is skipped.",
                  excerpt(context.settings().insert_deduplication_token)));
}

}  // namespace

std::vector<DefinitionPtr> chain_of(const Snapshot& snapshot, const DefinitionPtr& table) {
  std::vector<DefinitionPtr> chain;
  add_chain(snapshot, table, chain);
  return chain;
}

void hold_back_merges(Catalog& catalog, const DefinitionPtr& table) {
  for (const DefinitionPtr& fed : chain_of(*catalog.snapshot(), table)) {
    if (fed) catalog.board().hold_back(fed->id);
  }
}

NewRows bind_view_rows(const Definition& view, const TableRead& source, const Definition& target,
                       BindContext& context) {
  if (!target.takes_rows())
    fail(ErrorCode::kBadArguments, "{} is a view that holds no rows.", excerpt(target.name.name));
  BoundSelect bound = bind_stored_query(view, view.query, source, context);
  std::vector<BoundColumn> outputs;
  for (const std::string& name : view.outputs) {
    if (target.columns[target.require_column(name)].kind != ColumnKind::kOrdinary)
      fail(ErrorCode::kIllegalColumn, "The column {} is MATERIALIZED, so it cannot be given.",
           excerpt(name));
    const auto found = std::ranges::find_if(
        bound.columns, [&](const BoundColumn& column) { return column.about.name == name; });
    if (found == bound.columns.end())
      fail(ErrorCode::kNoSuchColumn, "Its query no longer gives the column {}.", excerpt(name));
    outputs.push_back(*found);
  }
  bound.columns = outputs;
  // Without any key, no rows would still make a group, with a minimum of 0.
  for (Plan* plan = &bound.plan; plan->inputs.size() == 1; plan = plan->inputs.data()) {
    auto* grouping = std::get_if<AggregateStep>(&plan->step);
    if (grouping != nullptr && grouping->keys.empty() && grouping->sets.empty())
      grouping->keys.push_back(
          {context.new_column(TypeId::kUInt8, "0"), make_literal(std::uint64_t{0})});
  }
  return as_rows_for(std::move(bound), view.outputs, target, context);
}

void feed_views(Written first, const Snapshot& snapshot, BindContext& context,
                std::vector<Written>& all) {
  if (first.parts.empty()) return;
  for (PartPtr& part : first.parts) part = completed(first.table, part, context);
  all.push_back(first);
  const TablePtr source = with_parts(first.table, first.parts);
  const auto views = snapshot.views_of(first.table->name);
  std::vector<Written> next(views.size());
  std::vector<PartJob> jobs(views.size());
  const auto run_job = [&](std::size_t, std::size_t i) {
    on_behalf_of(*views[i]->about, [&] { next[i].parts = std::exchange(jobs[i], nullptr)(); });
    return true;
  };
  constexpr std::size_t kRoomPerStoredByte = 256;
  // Fewer rows are not worth a thread. More fill all threads, and the memory, with one view.
  const bool go_side_by_side =
      source->rows() >= kBatchRows / 4 && source->rows() <= 16 * kBatchRows &&
      source->bytes() * kRoomPerStoredByte * context.query.thread_count() <=
          context.query.fair_memory();
  for (std::size_t i = 0; i < views.size(); ++i) {
    const Definition& view = *views[i]->about;
    on_behalf_of(view, [&] {
      next[i] = {snapshot.get(view.target)->about, {}, view.id};
      const StoredScope scope(view, context);
      const auto bind = [&](const TablePtr& rows) {
        return bind_view_rows(view, {rows, Reading::kRaw}, *next[i].table, context);
      };
      jobs[i] = plan_parts_from(source, bind, next[i].table, context);
    });
    if (!go_side_by_side) run_job(0, i);
  }
  if (go_side_by_side) context.query.run_tasks(views.size(), run_job);
  for (Written& written : next) feed_views(std::move(written), snapshot, context, all);
}

void add_written(std::span<const Written> all, Snapshot& draft) {
  for (const auto& [table, parts, writer] : all) {
    if (table->engine != Engine::kNull) draft.add_parts(table->name, parts);
    for (const auto& [name, view] : draft.tables) {
      if (view->drift.empty() && view->about->id != writer && view->about->target == table->name)
        draft.edit(name).drift = "its target has rows from elsewhere";
    }
  }
}

bool commit_insert(DefinitionPtr table, Parts parts, BindContext& context) {
  constexpr int kMostFreeAttempts = 2;
  Catalog& catalog = context.tables.catalog_of(table->name);
  const Token token = token_for(*table, context);
  if (parts.empty()) return true;
  for (int attempt = 0;; ++attempt) {
    const std::shared_ptr<void> hold =
        attempt >= kMostFreeAttempts ? catalog.hold_commits() : nullptr;
    context.tables.refresh();
    const Snapshot& snapshot = context.tables.around(table->name);
    const DefinitionPtr earlier = std::exchange(table, snapshot.get(*table)->about);
    if (!lie_alike(*earlier, *table, context.settings()))
      parts = redistributed(table, parts, context);
    const std::vector<DefinitionPtr> chain = chain_of(snapshot, table);
    std::vector<Written> all;
    feed_views({table, parts}, snapshot, context, all);
    parts = all[0].parts;
    check_cancelled();

    bool is_repeated = false;
    const bool is_made = catalog.commit([&](Draft& draft) {
      if (chain_of(draft, draft.get(*table)->about) != chain) return false;
      is_repeated = !token.text.empty() && !draft.use_token(token);
      if (!is_repeated) add_written(all, draft);
      return !is_repeated;
    });
    if (is_repeated) warn_of_duplicate(context);
    if (is_made || is_repeated) return is_made;
  }
}

bool is_duplicate(const Definition& table, const BindContext& context) {
  const Token token = token_for(table, context);
  if (token.text.empty() || !context.tables.catalog_of(table.name).has(token)) return false;
  warn_of_duplicate(context);
  return true;
}

void catch_up(const DefinitionPtr& table, BindContext& context,
              const std::function<void(const Parts&)>& take, const std::function<void()>& finish) {
  // Inserts wait for the last round, so that one must be short.
  constexpr std::uint64_t kFewRows = 100'000;
  constexpr int kMostRounds = 8;
  std::unordered_set<PartPtr> seen;
  const auto unseen = [&] {
    context.tables.refresh();
    const TablePtr now = context.tables.around(table->name).get(*table);
    Table fresh{nullptr, now->parts};
    std::erase_if(fresh.parts, [&](const PartPtr& part) { return seen.contains(part); });
    if (now->parts.size() - fresh.parts.size() != seen.size()) fail_for_lost_lease();
    return fresh;
  };
  const auto take_all = [&](const Parts& parts) {
    if (!parts.empty()) take(parts);
    seen.insert(parts.begin(), parts.end());
  };
  for (int round = 0; round < kMostRounds; ++round) {
    const Table fresh = unseen();
    if (round > 0 && fresh.rows() <= kFewRows) break;
    take_all(fresh.parts);
  }
  const std::shared_ptr<void> hold = context.tables.catalog_of(table->name).hold_commits();
  take_all(unseen().parts);
  check_cancelled();
  finish();
}

}  // namespace tallystick
