#include "plan/rollups.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include "base/hash.h"
#include "base/text.h"
#include "column/calendar.h"
#include "functions/cast.h"
#include "functions/function.h"
#include "plan/conditions.h"
#include "plan/stored_texts.h"

namespace tallystick {
namespace {

/// A function of a date or a time, and the spans within which it does not change. One span lies
/// within another if its length divides that one's.
struct Grain {
  std::string_view function;
  std::int64_t length;
  bool rounds = false;  ///< It gives the start of the span.
};

constexpr std::int64_t kMonth = 31 * kSecondsPerDay;
constexpr auto kGrains = std::to_array<Grain>({
    {"toStartOfMinute", 60, true},
    {"toStartOfFiveMinutes", 300, true},
    {"toStartOfTenMinutes", 600, true},
    {"toStartOfFifteenMinutes", 900, true},
    {"toStartOfHour", 3600, true},
    {"toStartOfDay", kSecondsPerDay, true},
    {"toDate", kSecondsPerDay, true},
    {"toMonday", 7 * kSecondsPerDay, true},
    {"toStartOfMonth", kMonth, true},
    {"toStartOfQuarter", 3 * kMonth, true},
    {"toStartOfYear", 12 * kMonth, true},
    {"toMinute", 60},
    {"toHour", 3600},
    {"toDayOfWeek", kSecondsPerDay},
    {"toDayOfMonth", kSecondsPerDay},
    {"toDayOfYear", kSecondsPerDay},
    {"toStartOfWeek", kSecondsPerDay},
    {"toYYYYMMDD", kSecondsPerDay},
    {"toMonth", kMonth},
    {"toYYYYMM", kMonth},
    {"toQuarter", 3 * kMonth},
    {"toYear", 12 * kMonth},
});

const Grain* grain_of(const Expression& call) {
  if (call.arguments.size() != 1 || !call.arguments[0]->type.is_temporal()) return nullptr;
  const bool is_day =
      call.name == "CAST" && call.type.id == TypeId::kDate && !call.computation->is_implicit_cast;
  const auto* grain = std::ranges::find(kGrains, is_day ? "toDate" : call.name, &Grain::function);
  return grain != kGrains.end() ? grain : nullptr;
}

ExpressionPtr without_implicit_cast(const ExpressionPtr& value) {
  return !value->arguments.empty() && value->computation->is_implicit_cast ? value->arguments[0]
                                                                           : value;
}

}  // namespace

Origin origin_of(const ExpressionPtr& column, Plan& plan) {
  if (!column->is_column()) return {};
  const auto gives_it = [&](const auto& item) { return item.column->column == column->column; };
  if (auto* grouping = std::get_if<AggregateStep>(&plan.step)) {
    const auto key = std::ranges::find_if(grouping->keys, gives_it);
    const auto call = std::ranges::find_if(grouping->calls, gives_it);
    if (grouping->merges_table || (key == grouping->keys.end() && call == grouping->calls.end()))
      return {};
    return {grouping, key != grouping->keys.end() ? &*key : nullptr,
            call != grouping->calls.end() ? &*call : nullptr};
  }
  if (auto* projection = std::get_if<ProjectStep>(&plan.step)) {
    const auto found = std::ranges::find_if(projection->columns, gives_it);
    Origin origin =
        found != projection->columns.end() ? origin_of(found->value, plan.inputs[0]) : Origin();
    origin.projections.insert(origin.projections.begin(), projection);
    return origin;
  }
  const bool passes = std::holds_alternative<FilterStep>(plan.step) ||
                      std::holds_alternative<SortStep>(plan.step) ||
                      std::holds_alternative<LimitStep>(plan.step);
  return passes ? origin_of(column, plan.inputs[0]) : Origin();
}

std::string function_of(const AggregateStep::Call& call) {
  return to_lower(call.function.substr(0, call.function.find('(')));
}

bool is_additive(const AggregateStep::Call& call) {
  constexpr auto kAdditive = std::to_array<std::string_view>(
      {"count", "countif", "sum", "sumif", "sumsimplestate", "sumarray", "countmerge", "summerge"});
  return std::ranges::count(kAdditive, function_of(call)) > 0;
}

void KeyTerms::add(const ExpressionPtr& key, const ExpressionPtr& term) {
  terms_[key] = term;
  for_each_column(*term, [&](const Expression& column) { columns_.insert(column.column); });
  if (const Grain* grain = grain_of(*key);
      grain != nullptr && grain->rounds && is_ordinary_(*key->arguments[0]))
    roundings_.push_back(key);
}

ExpressionPtr KeyTerms::restate(const ExpressionPtr& value) const {
  if (value->is_random) return nullptr;
  const ExpressionPtr restated = substitute(value, [&](const ExpressionPtr& part) -> ExpressionPtr {
    if (part->is_literal()) return nullptr;
    if (const auto found = terms_.find(part); found != terms_.end()) return found->second;
    return part->arguments.size() == 2 ? compare(*part) : coarsen(*part);
  });
  return uses_only(*restated, columns_) ? restated : nullptr;
}

ExpressionPtr KeyTerms::coarsen(const Expression& call) const {
  const Grain* grain = grain_of(call);
  for (const ExpressionPtr& key : roundings_) {
    if (grain == nullptr || grain->length % grain_of(*key)->length != 0 ||
        !same_expression(*key->arguments[0], *call.arguments[0]))
      continue;
    const ExpressionPtr term = make_call(grain->function, {terms_.at(key)}, settings_);
    if (term->type == call.type) return term;
  }
  return nullptr;
}

ExpressionPtr KeyTerms::compare(const Expression& call) const {
  if ((call.name != "greaterOrEquals" && call.name != "less") || !call.arguments[1]->is_literal() ||
      is_null(call.arguments[1]->value))
    return nullptr;
  const ExpressionPtr time = without_implicit_cast(call.arguments[0]);
  for (const ExpressionPtr& key : roundings_) {
    if (!same_expression(*key->arguments[0], *time) || !call.arguments[1]->type.is_temporal())
      continue;
    const ExpressionPtr bound = convert_exactly(call.arguments[1], time->type, settings_);
    if (!bound || !is_ordinary_(*bound)) continue;
    Value before = bound->value;
    if (auto* natural = std::get_if<std::uint64_t>(&before)) --*natural;
    if (auto* whole = std::get_if<std::int64_t>(&before)) --*whole;
    const auto rounded = [&](const Value& value) {
      return make_computed(key->name, key->type, {make_literal(value, time->type)},
                           key->computation);
    };
    if (rounded(before)->value != rounded(bound->value)->value)
      return make_call(call.name, {terms_.at(key), rounded(bound->value)}, settings_);
  }
  return nullptr;
}

BoundProjection bind_projection(const sql::Projection& projection, const TablePtr& rows,
                                BindContext& context) {
  Plan plan =
      bind_stored_query(*rows->about, projection.query, {rows, Reading::kRaw}, context).plan;
  if (std::holds_alternative<ProjectStep>(plan.step)) plan.drop_step();
  const auto* grouping = std::get_if<AggregateStep>(&plan.step);
  if (grouping == nullptr || !grouping->sets.empty())
    fail(ErrorCode::kNotImplemented,
         "The projection {} is not supported. One must have aggregates or GROUP BY, and no ORDER "
         "BY.",
         excerpt(projection.name));

  auto stored = std::make_shared<Definition>();
  stored->name = rows->about->name;
  // A column is found by its text and type, so what another release has stored is not taken for it.
  const auto add = [&](const std::string& text, const DataType& type) {
    const auto id =
        static_cast<std::uint32_t>(stable_hash(text, stable_hash(type.name())) % kWeightId);
    stored->columns.push_back({.name = text, .type = type, .id = id});
    return id;
  };
  for (const Computed& key : grouping->keys)
    stored->key.push_back(add(key.column->name, key.column->type));
  for (const AggregateStep::Call& call : grouping->calls) add(call.column->name, TypeId::kString);
  return {std::move(plan), stored};
}

}  // namespace tallystick
