#include "tables/reserved_table.h"

#include <fmt/ranges.h>
#include <functional>
#include <span>
#include <string>
#include <vector>
#include "base/text.h"
#include "functions/cast.h"
#include "plan/expression_binder.h"
#include "plan/stored_texts.h"

namespace tallystick {

ReservedTable::ReservedTable(const Definition& table, BindContext& context)
    : context_(context), lease_(context.tables.catalog_of(table.name).reserve(table.id)) {
  context.tables.refresh();
  table_ = context.tables.around(table.name).get(table);
}

void ReservedTable::refresh() {
  context_.tables.refresh();
  for (const auto& [name, table] : context_.tables.around(about()->name).tables) {
    if (table->about->id == about()->id) table_ = table;
  }
}

void ReservedTable::commit(const std::function<void(Draft&, const TableName&)>& change) {
  check_cancelled();
  context_.tables.catalog_of(about()->name).commit([&](Draft& draft) {
    require_held(draft);
    change(draft, TableName(draft.get(*about())->about->name));
    return true;
  });
  refresh();
}

void ReservedTable::require_held(const Draft& draft) const {
  if (draft.connection != lease_.connection) fail_for_lost_lease();
}

void ReservedTable::redefine(const DefinitionPtr& about, const Parts& old, const Parts& fresh,
                             const std::function<void(Draft&)>& more) {
  commit([&](Draft& draft, const TableName& present) {
    if (draft.get(present)->about != table_->about)
      fail(ErrorCode::kCannotAlter,
           "The table was renamed meanwhile, so nothing is done. Try again.");
    draft.edit(present).about = about;
    swap_parts(draft, present, old, fresh);
    for (const auto& [name, other] : draft.tables) {
      if (other->about->local != present) continue;
      const auto distributed = std::make_shared<Definition>(*other->about);
      distributed->columns = about->columns;
      draft.edit(name).about = distributed;
    }
    more(draft);
  });
}

void ReservedTable::swap_parts(Draft& draft, const TableName& table, const Parts& old,
                               const Parts& fresh) {
  if (!draft.remove_parts(table, old)) fail_for_lost_lease();
  draft.add_parts(table, fresh);
}

void ReservedTable::change_rows(const Parts& old, const Parts& fresh, bool have_expired) {
  if (old.empty()) return;
  std::vector<std::string> views;
  commit([&](Draft& draft, const TableName& name) {
    swap_parts(draft, name, old, fresh);
    if (have_expired) draft.edit(name).has_expired_rows = true;
    views = draft.unsettle(
        name, have_expired ? "has had rows expire" : "has had rows deleted or changed");
  });
  if (!have_expired) warn_of_views(views, context_);
}

void warn_of_views(std::span<const std::string> views, const BindContext& context) {
  if (views.empty()) return;
  context.query.monitor().warn(printable(
      fmt::format("These views still count the old rows: {}. SYSTEM REFRESH VIEW rebuilds one.",
                  fmt::join(views, ", "))));
}

TablePtr holder_of(const TableName& name, const BindContext& context) {
  TablePtr table = context.get_table(name);
  table = context.get_table(table->about->holder());
  if (table->about->is_kafka())
    fail(ErrorCode::kNotImplemented,
         "{} is a Kafka table, which holds no rows and writes none to its topics. CREATE OR "
         "REPLACE changes its definition.",
         excerpt(table->about->name.name));
  if (!table->about->takes_rows())
    fail(ErrorCode::kNotImplemented, "{} is a view, which holds no rows of its own.",
         excerpt(table->about->name.name));
  return table;
}

std::string partition_text(const sql::Partition& partition, const Table& table,
                           BindContext& context) {
  const Definition& about = *table.about;
  const ExpressionPtr value =
      ExpressionBinder(nullptr, context).bind_constant(partition.value, "A partition");
  const auto* text = std::get_if<std::string>(&value->value);
  if (partition.is_id) {
    if (!value->type.is_string() || text == nullptr)
      fail(ErrorCode::kBadArguments, "A partition's ID is a string.");
    // ClickHouse writes a date's without dashes.
    for (const PartPtr& part : table.parts) {
      std::string bare = part->partition;
      std::erase(bare, '-');
      if (bare == *text && bare.size() == 8 && part->partition.size() == 10) return part->partition;
    }
    return *text;
  }
  if (about.partition_by.empty()) {
    if (partition.value.is_call_of("tuple") && partition.value.arguments.empty()) return "all";
    fail(ErrorCode::kBadArguments, "The table {} has no PARTITION BY.", excerpt(about.name.name));
  }
  const StoredScope scope(about, context);
  const ExpressionPtr typed =
      make_cast(value, bind_stored_value(about, about.partition_by, context)->type,
                CastMode::kExact, context.settings());
  const ExpressionPtr result =
      bind_stored_value(about, "toString(value)", {{"value", typed}}, context);
  return is_null(result->value) ? "NULL" : std::get<std::string>(result->value);
}

}  // namespace tallystick
