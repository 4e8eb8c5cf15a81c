#include "elastic/summaries.h"

#include "aggregates/aggregate.h"
#include "base/override.h"
#include "base/text.h"
#include "elastic/index_changes.h"
#include "plan/stored_texts.h"
#include "tables/create_and_drop.h"

namespace tallystick::elastic {

namespace {

constexpr std::string_view kPrefix = "_states.";

void replace_view(const TableName& name, sql::Create create, const sql::Select& select,
                  BindContext& context) {
  create.table = name;
  create.replaces = true;
  create.definition.query = select_text(select);
  create.select = std::get<sql::Select>(parse_stored(create.definition.query, context).body);
  const Override checks(context.checks_definitions, true);
  create_table(create, context);
  context.tables.refresh();
}

void freeze(const TableName& states, BindContext& context) {
  const TablePtr found = context.tables.shared().find(states);
  if (!found || !found->about->is_materialized()) return;
  ReservedTable(*found->about, context).commit([](Draft& draft, const TableName& name) {
    Table& table = draft.edit(name);
    const auto plain = std::make_shared<Definition>(*table.about);
    plain->query.clear();
    plain->outputs.clear();
    plain->source = plain->target = {};
    table.about = plain;
    table.drift.clear();
  });
}

}  // namespace

Term Summary::key(Term value) {
  const std::string name = rows_.new_name();
  grouping.columns.push_back(aliased(std::move(value), name));
  return grouping.group_by.emplace_back(sql::make_name(name));
}

Term Summary::result(Term with_aggregates) {
  Term& term = with_aggregates;
  if (term.kind != Term::Kind::kCall || !is_aggregate_name(term.name)) {
    for (Term& argument : term.arguments) argument = result(std::move(argument));
    return term;
  }
  term.name += "State";
  std::string& name = states_[select_text({.columns = {term}, .from = sql::Table{element()}})];
  if (name.empty()) grouping.columns.push_back(aliased(term, name = rows_.new_name()));
  return call("finalizeAggregation", {sql::make_name(name)});
}

void Summary::add_field(const std::string& path, Term value) {
  check_field_name(path);
  if (path.starts_with('_') && path != "_doc_count")
    illegal("The name {} cannot start with _.", marked(path));
  if (std::ranges::count(fields_, path, &Term::alias) > 0)
    illegal("The field {} is there twice.", marked(path));
  fields_.push_back(aliased(std::move(value), path));
}

sql::Select Summary::preview() const {
  sql::Select select{
      .columns = fields_,
      .from = sql::Table{std::make_shared<const sql::Select>(rows_.over_all(grouping))}};
  for (const Term& one : grouping.group_by) select.order_by.push_back({one, false, true});
  return select;
}

void Summary::create(const std::string& name, const Json& stored, const Mapping& mapping,
                     const Call& call) const {
  BindContext& context = call.context;
  const TableName own = table_named(name);
  const TableName states = states_of(own);
  if (!context.tables.shared().find(own) || !context.tables.shared().find(states))
    check_new_index(name, call);
  require_change(kMayAdminister, own, context);
  // Each write to the source now has more to do, and may fail for it.
  require_change(kMayAdminister, rows_.targets()[0].index->about->name, context);

  sql::Create feed{.is_materialized = true,
                   .names_engine = true,
                   .takes_rows = true,
                   .definition = {.engine = Engine::kAggregating}};
  for (const Term& one : grouping.group_by) feed.definition.order_by.push_back(one.name);
  replace_view(states, feed, rows_.over_all(grouping), context);

  sql::Select shown{.columns = fields_,
                    .from = sql::Table{sql::make_name(states.name, states.database)}};
  const Term hash = elastic::call(
      "MD5", {elastic::call("toString", {elastic::call("tuple", grouping.group_by)})});
  shown.columns.insert(shown.columns.begin(), aliased(elastic::call("hex", {hash}), "_id"));
  replace_view(own, {.definition = {.engine = Engine::kView}}, shown, context);
  ReservedTable reserved(*context.get_table(own)->about, context);
  change_index(reserved, stored, mapping);
}

TableName states_of(const TableName& summary) {
  return {summary.database, std::string(kPrefix) + summary.name};
}

void freeze_summary(const TableName& summary, BindContext& context) {
  freeze(states_of(summary), context);
}

void detach_summaries(const TableName& index, BindContext& context) {
  for (const TablePtr& view : context.tables.shared().views_of(index)) {
    if (view->about->name.name.starts_with(kPrefix)) freeze(view->about->name, context);
  }
  drop_table({.table = states_of(index), .if_exists = true}, context);
}

}  // namespace tallystick::elastic
