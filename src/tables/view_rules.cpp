#include "tables/view_rules.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include "base/text.h"
#include "plan/conditions.h"
#include "plan/rollups.h"
#include "plan/stored_texts.h"
#include "plan/table_binder.h"
#include "tables/definitions.h"
#include "tables/inserts.h"
#include "tables/query_texts.h"

namespace tallystick {
namespace {

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view one) { return text.starts_with(one); });
}

bool is_sum(const std::string& function) {
  return function.starts_with("sum") && function.find("distinct") == std::string::npos;
}

/// A column of a view, as a value of the keys and calls of its grouping.
struct Grouped {
  Grouped(ExpressionPtr column, const Plan& plan) : value(std::move(column)) {
    for (const Plan* at = &plan; at->inputs.size() == 1; at = at->inputs.data()) {
      if (const auto* step = std::get_if<AggregateStep>(&at->step)) {
        grouping = step->merges_table ? nullptr : step;
        return;
      }
      if (const auto* projection = std::get_if<ProjectStep>(&at->step))
        value = written_out(value, values_of(projection->columns));
      if (!value) return;
    }
  }

  /// Null unless `part` is just the result of one.
  [[nodiscard]] const AggregateStep::Call* call_for(const Expression& part) const {
    for (const AggregateStep::Call& call : grouping->calls) {
      if (part.is_column() && call.column->column == part.column) return &call;
    }
    return nullptr;
  }

  [[nodiscard]] bool has_calls(const Expression& part) const {
    bool has_any = false;
    for_each_column(
        part, [&](const Expression& column) { has_any = has_any || call_for(column) != nullptr; });
    return has_any;
  }

  ExpressionPtr value;
  const AggregateStep* grouping = nullptr;  ///< Null if it has none.
};

bool is_zero(const Expression& value) {
  return value.is_literal() &&
         (is_null(value.value) || value.value == default_value(value.type.plain()));
}

bool keeps_order_of_names(const DataType& from, const DataType& to) {
  std::vector<std::int16_t> codes;
  for (const EnumMember& one : from.members) {
    const auto same = std::ranges::find(to.members, one.name, &EnumMember::name);
    if (same != to.members.end()) codes.push_back(same->code);
  }
  return std::ranges::is_sorted(codes);
}

/// Whether `function` would pick another value after this conversion. '9' is greater than '10', the
/// names of an Enum do not sort as its codes do, and the clocks of a time zone may go back.
bool picks_otherwise(const std::string& function, const DataType& from, const DataType& to) {
  if (function != "min" && function != "max") return false;
  if (from.is_nested() && to.is_nested())
    return !std::ranges::equal(from.parts, to.parts,
                               [&](const DataType& one, const DataType& other) {
                                 return !picks_otherwise(function, one, other);
                               });
  if (from.is_enum() && to.is_enum()) return !keeps_order_of_names(from, to);
  return from.is_string() != to.is_string() && !from.is_date() && from.time_zone != "UTC";
}

/// Whether merging its values for some sets of rows by `function` gives that for all of them.
bool merges_by(const std::string& function, const Expression& part, const Grouped& whole) {
  const bool adds = is_sum(function);
  if (!whole.has_calls(part)) return !adds || is_zero(part);
  if (const AggregateStep::Call* call = whole.call_for(part)) {
    const std::string own = function_of(*call);
    if (adds) return is_additive(*call) || is_sum(own);
    return own == function || own == function + "if" || own == function + "simplestate" ||
           own.starts_with("any") || (function != "any" && function != "min" && function != "max");
  }
  const auto merges = [&](const ExpressionPtr& one) { return merges_by(function, *one, whole); };
  const auto& [name, arguments] = std::tie(part.name, part.arguments);
  const DataType& first = arguments[0]->type;
  const bool converts =
      (part.computation->is_implicit_cast ||
       starts_with_any(name,
                       {"CAST", "toInt", "toUInt", "toFloat", "toNullable", "assumeNotNull"})) &&
      (!adds || part.type.is_float() || first.is_integer() || part.type.plain() == first.plain());
  if (converts && picks_otherwise(function, first, part.type)) return merges_by("any", part, whole);
  if (converts || (!adds && part.computation->keeps_order) || (adds && name == "negate"))
    return merges(arguments[0]) &&
           std::none_of(arguments.begin() + 1, arguments.end(),
                        [&](const ExpressionPtr& one) { return whole.has_calls(*one); });
  if (adds && (name == "multiply" || name == "divide"))
    return (arguments[1]->is_literal() && merges(arguments[0])) ||
           (name == "multiply" && arguments[0]->is_literal() && merges(arguments[1]));
  const bool is_linear = name == "plus" || name == "minus" ||
                         ((name == "ifNull" || name == "coalesce") && is_zero(*arguments.back()) &&
                          arguments.size() == 2);
  return (adds ? is_linear : function == "any") && std::ranges::all_of(arguments, merges);
}

void check_column_is_kept(const Grouped& given, const Definition& target,
                          const ColumnDefinition& column, const Settings& settings) {
  const std::string function = to_lower(merging_function(target, column).name);
  if (column.type.is_state() || target.is_key(column)) return;
  if (picks_otherwise(function, given.value->type, column.type) &&
      !merges_by("any", *given.value, given))
    fail(ErrorCode::kBadArguments,
         "The view gives {} as {}, but its target takes the {} of {}, which sorts in another "
         "order. Give both one type.",
         excerpt(column.name), given.value->type.plain().name(), function,
         column.type.plain().name());
  if (merges_by(function, *given.value, given)) return;
  const AggregateStep::Call* call = given.call_for(*given.value);
  fail(ErrorCode::kBadArguments,
       "The view gives {} as {}, but its target merges that column by {}, which would make it "
       "wrong. {}",
       excerpt(column.name),
       printable(call != nullptr ? call->column->name : to_text(*given.value, settings)), function,
       call != nullptr ? fmt::format("Use {}State, with a column of type AggregateFunction.",
                                     call->function.substr(0, call->function.find('(')))
       : given.has_calls(*given.value)
           ? "Store the aggregates or their states, and compute this when they are read."
           : "Add the column to ORDER BY.");
}

/// A view reads the rows of such a source before they are merged. Empty if that makes no
/// difference.
std::string why_merges_show(const sql::Expression& term, const Definition& source) {
  const auto merged_column = [&](const sql::Expression& name) {
    const std::size_t place = source.position_of(name.name);
    const bool is_merged = name.kind == sql::Expression::Kind::kName &&
                           place < source.columns.size() && !source.is_key(source.columns[place]);
    return is_merged ? &source.columns[place] : nullptr;
  };
  if (term.kind == sql::Expression::Kind::kStar) return "*";
  if (merged_column(term) != nullptr) return as_name(term.name);
  std::span arguments = term.arguments;
  if (term.kind == sql::Expression::Kind::kCall && is_aggregate_name(term.name)) {
    const std::string own = to_lower(term.name);
    const ColumnDefinition* column = arguments.empty() ? nullptr : merged_column(arguments[0]);
    const bool is_right =
        column == nullptr ? starts_with_any(own, {"min", "max", "any", "uniq", "groupuniq"})
        : column->type.is_state()
            ? own.find("merge") != std::string::npos
            : own.starts_with(to_lower(merging_function(source, *column).name)) &&
                  own.find("distinct") == std::string::npos && !own.starts_with("sumcount");
    if (!is_right) return term.name + "()";
    arguments = arguments.subspan(column != nullptr ? 1 : 0);
  }
  for (const sql::Expression& argument : arguments) {
    if (std::string found = why_merges_show(argument, source); !found.empty()) return found;
  }
  return "";
}

std::string why_merges_show(const sql::Select& select, const Definition& source) {
  std::vector<sql::Expression> terms = select.columns;
  for (const auto* more : {&select.named_values, &select.group_by})
    terms.insert(terms.end(), more->begin(), more->end());
  if (select.where) terms.push_back(*select.where);
  for (const auto& link : select.joins) {
    if (const auto* join = std::get_if<sql::ArrayJoin>(&link))
      terms.insert(terms.end(), join->arrays.begin(), join->arrays.end());
  }
  const std::string found =
      why_merges_show(sql::make_call("tuple", sql::kNoPosition, std::move(terms)), source);
  return found.empty() ? ""
                       : fmt::format("its {} changes when the rows of its source are merged",
                                     printable(found));
}

}  // namespace

void check_groups_are_kept(NewRows& rows, const Definition& view, const Definition& target,
                           BindContext& context) {
  KeyTerms kept(context.settings(), [](const Expression&) { return true; });
  std::vector<std::pair<const ColumnDefinition*, ExpressionPtr>> loose;
  for (std::size_t i = 0; i < view.outputs.size(); ++i) {
    const ColumnDefinition& column = target.columns[target.position_of(rows.given[i].name)];
    const Origin origin = origin_of(rows.query.columns[i], rows.query.plan);
    if (origin.key == nullptr) {
      const Grouped given(rows.query.columns[i], rows.query.plan);
      if (given.grouping != nullptr && target.aggregates_rows())
        check_column_is_kept(given, target, column, context.settings());
    } else if (target.is_key(column) || target.partition_by == as_name(column.name)) {
      kept.add(origin.key->value, origin.key->column);
    } else {
      loose.emplace_back(&column, origin.key->value);
    }
  }
  for (const auto& [column, value] : loose) {
    if (!kept.restate(value) || target.is_summed(*column))
      fail(ErrorCode::kBadArguments,
           "The view groups by {0}, but its target's ORDER BY lacks that column, so rows that "
           "differ in it would be merged. Add {0} to ORDER BY.",
           excerpt(column->name));
  }
}

std::string lasting_drift(const Definition& view, const DefinitionPtr& source,
                          const Definition& target, BindContext& context) {
  for (const Definition* table : {source.get(), &target}) {
    if (!table->is_merge_tree() || table->chooses_rows())
      return fmt::format("its {} has the engine {}", table == &target ? "target" : "source",
                         sql::kEngineNames[static_cast<int>(table->engine)]);
  }
  const StoredScope scope(view, context);
  const auto& select = std::get<sql::Select>(parse_stored(view.query, context).body);
  std::string reason = why_not_incremental(select, view.query);
  if (reason.empty() && source->aggregates_rows())
    reason = target.aggregates_rows() ? why_merges_show(select, *source)
                                      : "its source merges rows, and its target does not";
  const NewRows rows =
      bind_view_rows(view, {with_parts(source, {}), Reading::kRaw}, target, context);
  for (std::size_t i = 0; reason.empty() && i < view.outputs.size(); ++i) {
    const ColumnDefinition& column = target.columns[target.position_of(rows.given[i].name)];
    const Grouped given(rows.query.columns[i], rows.query.plan);
    if (given.grouping == nullptr || !given.has_calls(*given.value) || column.type.is_state())
      continue;
    const auto can_merge = [&](const char* function) {
      return merges_by(function, *given.value, given);
    };
    if (target.aggregates_rows() ? target.is_key(column)
                                 : std::ranges::none_of(std::array{"sum", "min", "max"}, can_merge))
      reason = fmt::format("it has a value of {} for each insert, and those cannot be merged",
                           excerpt(column.name));
  }
  return reason;
}

}  // namespace tallystick
