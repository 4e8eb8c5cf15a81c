#include "tables/views.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>
#include "base/text.h"
#include "functions/cast.h"
#include "plan/stored_texts.h"
#include "plan/table_binder.h"
#include "sql/parser.h"
#include "tables/definitions.h"
#include "tables/inserts.h"
#include "tables/reserved_table.h"
#include "tables/view_rules.h"

namespace tallystick {
namespace {

/// Runs a view over all rows of its source, and hands the parts for its target to `take`.
void backfill(const Definition& view, const ReservedTable& source, const DefinitionPtr& target,
              const std::function<void(Parts)>& take, const std::function<void()>& finish) {
  BindContext& context = source.context();
  Reading reading = Reading::kMerged;
  catch_up(
      source.about(), context,
      [&](const Parts& parts) {
        const StoredScope scope(view, context);
        const auto bind = [&](const TablePtr& rows) {
          return bind_view_rows(view, {rows, reading}, *target, context);
        };
        const TablePtr rows = with_parts(source.about(), parts);
        // A merged row may come from several shards.
        take(reading == Reading::kMerged && source.about()->aggregates_rows()
                 ? write_parts(bind(rows), target, context)
                 : write_parts_from(rows, bind, target, context));
        reading = Reading::kRaw;
      },
      finish);
}

void require_unchanged(bool holds) {
  if (!holds)
    fail(ErrorCode::kCannotAlter,
         "A table or a view that this one needs was changed meanwhile, so nothing is done. Try "
         "again.");
}

/// With another name for its first table.
std::string with_source(const std::string& query, const TableName& source) {
  const sql::Statement statement = sql::Parser(query).next().value_or(sql::Statement());
  const sql::Expression& old = *sql::first_table(std::get<sql::Select>(statement.body));
  const auto after = [&](const sql::Token& token) {
    return sql::read_token(query, token.position + token.text.size());
  };
  sql::Token last = sql::read_token(query, old.position);
  if (!old.qualifier.empty()) last = after(after(last));
  bool names_columns = false;
  for (sql::Token token = sql::read_token(query, 0); token.kind != sql::TokenKind::kEnd;
       token = after(token))
    names_columns = names_columns || (token.position != old.position && after(token).is(".") &&
                                      token.unquoted() == old.name);
  return query.substr(0, old.position) + source.text() +
         (names_columns ? " AS " + as_name(old.name) : "") +
         query.substr(last.position + last.text.size());
}

}  // namespace

void describe_view(Definition& view, const sql::Select& select, BindContext& context) {
  const sql::Expression* first = sql::first_table(select);
  if (first == nullptr || first->kind != sql::Expression::Kind::kName)
    fail(ErrorCode::kNotImplemented,
         "A materialized view must read a table, and cannot have UNION around that. Its inserts "
         "are what feeds it.");
  TablePtr source = context.get_table({first->qualifier, first->name});
  if (!source->about->is_kafka()) source = holder_of(source->about->name, context);
  view.source = source->about->name;
  view.target =
      view.engine == Engine::kNone ? holder_of(view.target, context)->about->name : view.name;
  if (view.source.database.empty() || view.target.database.empty())
    fail(ErrorCode::kNotImplemented,
         "A materialized view can neither be nor use a temporary table.");
  if (view.source == kDeadLetters || view.target == kDeadLetters)
    fail(ErrorCode::kNotImplemented,
         "A materialized view can neither read nor write the dead letters.");
  const Schema outputs =
      to_query(bind_stored_query(view, view.query, {source, Reading::kRaw}, context)).schema();
  const bool takes_columns = view.columns.empty() || view.engine == Engine::kNone;
  if (takes_columns) view.columns.clear();
  for (const auto& [name, type] : outputs) {
    if (std::ranges::count(view.outputs, name) > 0)
      fail(ErrorCode::kDuplicateColumn, "Two columns are named {}.", excerpt(name));
    view.outputs.push_back(name);
    if (takes_columns) view.columns.push_back({name, type});
  }
}

void check_view_fits(const Definition& view, const DefinitionPtr& source, const Definition& target,
                     BindContext& context) {
  const StoredScope scope(view, context);
  NewRows rows = bind_view_rows(view, {with_parts(source, {}), Reading::kRaw}, target, context);
  for (std::size_t i = 0; i < view.outputs.size(); ++i) {
    try {
      std::ignore = make_data_cast(rows.query.columns[i], rows.given[i].type, context.settings());
    } catch (const Error& error) {
      fail(error.code(), "Column {}: {}", printable(view.outputs[i]), error.what());
    }
  }
  if (target.merges_rows()) check_groups_are_kept(rows, view, target, context);
}

void create_view(Definition view, bool populates, const std::function<bool(Draft&)>& make_room,
                 BindContext& context) {
  ReservedTable source(*context.get_table(view.source)->about, context);
  const Snapshot before = context.tables.shared();
  const bool has_own_table = view.target == view.name;
  const DefinitionPtr target =
      has_own_table ? std::make_shared<const Definition>(view) : before.get(view.target)->about;
  check_view_fits(view, source.about(), *target, context);
  std::string drift = lasting_drift(view, source.about(), *target, context);

  std::vector<Written> written;
  const auto commit = [&] {
    source.commit([&](Draft& draft, const TableName&) {
      require_unchanged(draft.get(view.source)->about == source.about() &&
                        (has_own_table || chain_of(draft, draft.get(view.target)->about) ==
                                              chain_of(before, target)));
      if (!make_room(draft)) return;
      if (drift.empty() && !populates && !draft.get(view.source)->parts.empty())
        drift = "it was made without POPULATE, when its source had rows";
      if (drift.empty() && !has_own_table && !draft.get(view.target)->parts.empty())
        drift = "its target has rows from elsewhere";
      view.id = ++draft.last_number;
      draft.put({std::make_shared<const Definition>(view), {}, drift});
      std::ignore = chain_of(draft, source.about());
      for (Written& one : written) one.view = one.table == target ? view.id : one.view;
      add_written(written, draft);
    });
  };
  if (!populates) return commit();
  const Snapshot none;
  backfill(
      view, source, target,
      [&](Parts parts) {
        feed_views({target, std::move(parts)}, has_own_table ? none : before, context, written);
      },
      commit);
}

void refresh_view(const TableName& name, BindContext& context) {
  const DefinitionPtr view = get_materialized_view(name, context)->about;
  const ReservedTable source(*context.get_table(view->source)->about, context);
  ReservedTable target(*context.get_table(view->target)->about, context);
  const auto refuse = [&](std::string_view reason) {
    fail(ErrorCode::kBadArguments,
         "The view {} cannot be rebuilt, since {}. Its history would be lost.", excerpt(name.name),
         reason);
  };
  if (source.about()->engine == Engine::kNull) refuse("its source has the engine Null");
  if (source.about()->is_kafka()) refuse("its source is a Kafka table");
  if (source.table()->has_expired_rows) refuse("rows of its source have expired");
  const std::string drift = lasting_drift(*view, source.about(), *target.about(), context);

  Parts parts;
  std::vector<std::string> later_views;
  const auto take = [&](const Parts& more) {
    for (const PartPtr& part : more) parts.push_back(completed(target.about(), part, context));
  };
  backfill(*view, source, target.about(), take, [&] {
    target.commit([&](Draft& draft, const TableName& table) {
      source.require_held(draft);
      require_unchanged(draft.get(*view)->about == view && table == view->target &&
                        draft.get(view->source)->about == source.about());
      for (const auto& [other, about] : draft.tables) {
        if (about->about->target == table && about->about != view)
          refuse(fmt::format("{} writes to its target too", printable(other.text())));
      }
      Table& rows = draft.edit(table);
      rows.parts.clear();
      rows.has_expired_rows = false;
      if (target.about()->engine != Engine::kNull) draft.add_parts(table, parts);
      later_views = draft.unsettle(table, "has been rebuilt");
      draft.edit(view->name).drift = drift;
    });
  });
  warn_of_views(later_views, context);
}

TablePtr get_materialized_view(const TableName& name, const BindContext& context) {
  TablePtr view = context.get_table(name);
  if (!view->about->is_materialized())
    fail(ErrorCode::kBadArguments, "{} is not a materialized view.", excerpt(name.name));
  return view;
}

std::shared_ptr<Definition> with_renamed(const Definition& table, const TableName& from,
                                         const TableName& to) {
  if (table.name != from && table.source != from && table.target != from && table.local != from)
    return nullptr;
  auto renamed = std::make_shared<Definition>(table);
  if (table.source == from) renamed->query = with_source(table.query, to);
  for (TableName* name : {&renamed->name, &renamed->source, &renamed->target, &renamed->local}) {
    if (*name == from) *name = to;
  }
  return renamed;
}

}  // namespace tallystick
