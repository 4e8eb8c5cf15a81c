#include "tables/alter.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>
#include "base/text.h"
#include "column/encoding.h"
#include "functions/cast.h"
#include "plan/stored_texts.h"
#include "tables/definitions.h"
#include "tables/inserts.h"
#include "tables/query_texts.h"
#include "tables/reserved_table.h"
#include "tables/shards.h"
#include "tables/views.h"

namespace tallystick {
namespace {

using Kind = sql::Change::Kind;

/// Stored rows are converted as they are read, and the start of a day depends on who reads it.
bool turns_date_to_time(const DataType& from, const DataType& to) {
  return (from.is_date() && to.is_time()) ||
         (from.parts.size() == to.parts.size() &&
          !std::ranges::equal(from.parts, to.parts, std::not_fn(turns_date_to_time)));
}

/// Whether every value of `from` is a value of `to`, with the same meaning.
bool is_widening(const DataType& from, const DataType& to) {
  if (turns_date_to_time(from, to)) return false;
  if (from.nullable && !to.nullable) return false;
  if (from.is_state() || to.is_state() || from.function != to.function) return from == to;
  // Names are merged in another order than codes.
  if (from.is_enum() && !to.is_enum() && !from.function.empty()) return false;
  if (from.is_enum() && to.is_enum() && to.width() >= from.width())
    return std::ranges::all_of(from.members, [&](const EnumMember& one) {
      return std::ranges::count(to.members, one) > 0;
    });
  const std::optional<DataType> common = common_type(from.plain(), to.plain());
  return common && common->plain() == to.plain();
}

/// Changes a definition, step by step.
class Alteration {
 public:
  Alteration(const Definition& table, BindContext& context) : table_(table), context_(context) {}

  void apply(const sql::Change& change) {
    const std::string& name = change.column.name;
    const bool is_about_column = change.kind <= Kind::kCommentColumn;
    const auto projection = std::ranges::find(table_.projections, name, &sql::Projection::name);
    const bool exists = is_about_column ? table_.position_of(name) < table_.columns.size()
                                        : projection != table_.projections.end();
    const bool adds = change.kind == Kind::kAddColumn || change.kind == Kind::kAddProjection;
    if (change.may_be_done && exists == adds) return;
    if (!exists && (change.kind == Kind::kDropProjection || change.kind == Kind::kFillProjection))
      fail(ErrorCode::kNoSuchProjection, "The table has no projection {}.", excerpt(name));

    if (change.kind == Kind::kAddColumn) return add_column(change);
    if (is_about_column) return change_column(change);
    if (change.kind == Kind::kTtl) table_.expiries = change.expiries;
    if (change.kind == Kind::kComment) table_.comment = change.column.comment;
    if (change.kind == Kind::kAddProjection)
      table_.projections.push_back({name, change.other.value_or("")});
    if (change.kind == Kind::kDropProjection) table_.projections.erase(projection);
    fills_projections = fills_projections || change.kind == Kind::kFillProjection;
    complete_definition(table_, context_);
  }

  [[nodiscard]] const Definition& result() const { return table_; }

  bool fills_projections = false;
  /// Those whose values may now give other results in an expression.
  std::vector<std::string> retyped;

 private:
  void place(ColumnDefinition column, const std::optional<std::string>& after) {
    const std::size_t position =
        !after ? table_.columns.size() : (after->empty() ? 0 : table_.require_column(*after) + 1);
    table_.columns.insert(table_.columns.begin() + static_cast<std::ptrdiff_t>(position),
                          std::move(column));
  }

  void add_column(const sql::Change& change) {
    place(change.column, change.other);
    complete_definition(table_, context_);
    ColumnDefinition& column = table_.columns[table_.position_of(change.column.name)];
    if (column.default_text.empty()) {
      column.filler = default_value(column.type);
      return;
    }
    if (table_.aggregates_rows() && (table_.is_summed(column) || !column.type.function.empty()))
      fail(ErrorCode::kCannotAlter,
           "The new column {} is aggregated, so its default would count once for each row that is "
           "not merged yet. Add it without one.",
           excerpt(column.name));
    const ExpressionPtr value = make_data_cast(
        bind_stored_value(table_, column.default_text, context_), column.type, context_.settings());
    if (value->is_literal()) column.filler = value->value;
  }

  void change_column(const sql::Change& change) {
    const std::size_t position = table_.require_column(change.column.name);
    ColumnDefinition column = table_.columns[position];
    if (change.kind == Kind::kModifyColumn) modify(column, change.column, position);
    if (change.kind == Kind::kCommentColumn) column.comment = change.column.comment;
    if (change.kind == Kind::kRenameColumn) {
      column.name = change.other.value_or("");
      std::ranges::replace(table_.engine_columns, change.column.name, column.name);
    }
    const bool moves = change.kind == Kind::kModifyColumn && change.other;
    if (change.kind == Kind::kDropColumn || change.kind == Kind::kRenameColumn)
      require_unused(change.column.name, position);
    table_.columns[position] = column;
    if (change.kind == Kind::kDropColumn || moves)
      table_.columns.erase(table_.columns.begin() + static_cast<std::ptrdiff_t>(position));
    if (moves) place(column, change.other);
    try {
      complete_definition(table_, context_);
    } catch (const Error& error) {
      fail(error.code(), "The table's definition would not hold after this change to {}. {}",
           excerpt(change.column.name), error.what());
    }
  }

  void require_unused(const std::string& name, std::size_t position) {
    const auto is_in = [&](const std::string& text) {
      return columns_in(table_, text, context_).contains(position);
    };
    if (is_in(table_.partition_by) || is_in(table_.sharding_key) ||
        std::ranges::any_of(table_.order_by, is_in))
      fail(ErrorCode::kCannotAlter, "The column {} is in {}, so it must stay as it is.",
           excerpt(name),
           is_in(table_.sharding_key) ? "the sharding key" : "ORDER BY or PARTITION BY");
  }

  void modify(ColumnDefinition& column, const ColumnDefinition& wanted, std::size_t position) {
    if (!wanted.default_text.empty())
      std::tie(column.default_text, column.kind) = std::tie(wanted.default_text, wanted.kind);
    if (!wanted.comment.empty()) column.comment = wanted.comment;
    if (!wanted.codecs.empty()) column.codecs = wanted.codecs;
    if (wanted.type.is_nothing() || wanted.type == column.type) return;
    const DataType& from = column.type;
    const DataType& to = wanted.type;
    // An exact total is a count of the type's unit.
    const bool keeps_totals = from.is_float() == to.is_float() && from.is_wide() == to.is_wide() &&
                              from.scale == to.scale && from.is_decimal() == to.is_decimal() &&
                              !from.is_wide_integer();
    if (!is_widening(from, to) || (table_.is_summed(column) && !keeps_totals))
      fail(ErrorCode::kCannotAlter,
           "The column {} cannot change from {} to {}. A type can only widen, with each value as "
           "it is. "
           "Add a column with this one as its DEFAULT instead.",
           excerpt(column.name), from.name(), to.name());
    // More members leave the codes as they are, and so the order of the rows.
    const bool only_adds_members =
        from.is_enum() && to.id == from.id && from.nullable == to.nullable;
    if (!only_adds_members) require_unused(column.name, position);
    if (column.filler)
      column.filler =
          make_widened(make_literal(*column.filler, from), to, context_.settings())->value;
    column.type = to;
    retyped.push_back(column.name);
    for (sql::Projection& projection : table_.projections) {
      if (mentions(projection.query, column.name)) projection.id = 0;
    }
  }

  Definition table_;
  BindContext& context_;
};

/// Throws if a view from or into the table would fail with its new definition.
void check_views(const DefinitionPtr& table, BindContext& context) {
  const Snapshot& snapshot = context.tables.around(table->name);
  const auto now = [&](const TableName& name) -> DefinitionPtr {
    const TablePtr found = snapshot.find(name);
    return name == table->name ? table : (found ? found->about : nullptr);
  };
  for (const auto& [name, other] : snapshot.tables) {
    const DefinitionPtr view = now(name);
    if ((view->source != table->name && view->target != table->name) || !now(view->source) ||
        !now(view->target))
      continue;
    try {
      check_view_fits(*view, now(view->source), *now(view->target), context);
    } catch (const Error& error) {
      fail(error.code(), "The view {} would fail after this change. {}", printable(name.text()),
           error.what());
    }
  }
}

/// Those that now mean other values by the name of a column.
void unsettle_views(const Definition& before, const Definition& after, const Alteration& alteration,
                    Draft& draft) {
  for (const ColumnDefinition& column : after.columns) {
    const std::size_t old = before.position_of(column.name);
    const bool is_another = old < before.columns.size() && before.columns[old].id != column.id;
    const bool is_retyped = std::ranges::count(alteration.retyped, column.name) > 0;
    for (const auto& [name, view] : draft.tables) {
      const Definition& about = *view->about;
      if (!view->drift.empty() || !(is_another || is_retyped)) continue;
      const bool is_given = std::ranges::count(about.outputs, column.name) > 0;
      if (about.source == after.name && (is_given || mentions(about.query, column.name))) {
        draft.edit(name).drift = is_another ? "a column that it reads has been replaced"
                                            : "a column that it reads has changed its type";
      } else if (about.target == after.name && is_given && is_another) {
        draft.edit(name).drift = "a column that it writes has been replaced";
      }
    }
  }
}

}  // namespace

void alter_table(const TableName& name, std::span<const sql::Change> changes,
                 BindContext& context) {
  // A script for ClickHouse makes each change twice.
  if (const DefinitionPtr named = context.get_table(name)->about;
      named->engine == Engine::kDistributed)
    return context.query.monitor().warn(
        printable(fmt::format("Nothing is done: {} always has the definition of {}, so alter that.",
                              name.name, named->local.text())));
  ReservedTable reserved(*holder_of(name, context)->about, context);
  Alteration alteration(*reserved.about(), context);
  for (const sql::Change& change : changes) alteration.apply(change);
  const auto table = std::make_shared<const Definition>(alteration.result());

  const bool moves = !lie_alike(*reserved.about(), *table, context.settings());
  Parts old;
  Parts fresh;
  const auto take = [&](const Parts& parts) {
    for (const PartPtr& part : parts) {
      const bool is_whole = !alteration.fills_projections && !lacks_columns(*table, *part);
      if (is_whole && !moves) continue;
      old.push_back(part);
      const PartPtr whole = part->deleted ? rewrite_parts(table, {part}, Reading::kRaw, context)
                                          : completed(table, part, context);
      std::ranges::move(moves ? redistributed(table, {whole}, context) : Parts{whole},
                        std::back_inserter(fresh));
    }
  };
  check_views(table, context);
  catch_up(reserved.about(), context, take, [&] {
    check_views(table, context);  // One may have been made meanwhile.
    reserved.redefine(table, old, fresh, [&](Draft& draft) {
      if (!draft.get(table->name)->parts.empty())
        unsettle_views(*reserved.about(), *table, alteration, draft);
    });
  });
}

}  // namespace tallystick
