#include "elastic/rows.h"

#include <algorithm>
#include <cmath>
#include "column/calendar.h"
#include "elastic/queries.h"
#include "plan/run_query.h"
#include "plan/stored_texts.h"

namespace tallystick::elastic {
namespace {

using enum Kind;

/// The least and the greatest stored value of a column. Nothing if they are not known.
std::optional<std::pair<double, double>> bounds_of(const Target& target,
                                                   const ColumnDefinition* column) {
  if (column == nullptr || !target.index->has_places() || column->type.is_nested() ||
      !column->default_text.empty())
    return std::nullopt;
  std::pair<double, double> bounds(INFINITY, -INFINITY);
  for (const PartPtr& part : target.table->parts) {
    const Part::StoredColumn* stored = part->find(column->id);
    if (stored == nullptr || stored->bounds.nulls == part->rows) continue;
    if (std::isnan(to_double(stored->bounds.least)) || stored->type.scale != column->type.scale)
      return std::nullopt;
    bounds = {std::min(bounds.first, to_double(stored->bounds.least)),
              std::max(bounds.second, to_double(stored->bounds.greatest))};
  }
  return bounds;
}

/// The function that the key of a projection or a view may have rounded a time with, where that
/// would change no bucket. Null if there is none.
const char* rounding_for(const Target& target, const ColumnDefinition* column, std::int64_t grain,
                         const BindContext& context) {
  const Definition& table = *target.index->about;
  if (grain == 0 ||
      (table.projections.empty() && context.tables.shared().views_of(table.name).empty()))
    return nullptr;
  const std::optional bounds = bounds_of(target, column);
  if (!bounds || !column->type.is_time() ||
      (column->type.time_zone.empty() ? zone_of(context.settings()) : column->type.time_zone) !=
          "UTC")
    return nullptr;
  // These give a DateTime.
  if (bounds->first < 0 ||
      bounds->second / static_cast<double>(kPowersOfTen[column->type.scale]) > UINT32_MAX)
    return nullptr;
  if (grain % (kSecondsPerDay * 1000) == 0) return "toStartOfDay";
  return grain % 3'600'000 == 0 ? "toStartOfHour"
                                : (grain % 60'000 == 0 ? "toStartOfMinute" : nullptr);
}

DataType type_for(Kind kind) {
  if (kind == kKeyword || kind == kAddress)
    return kind == kKeyword ? TypeId::kString : TypeId::kIpv6;
  return kind == kFloat || kind == kDouble ? TypeId::kFloat64 : TypeId::kInt64;
}

/// What the indices agree on.
Values outline(std::span<const Target> targets, const std::string& path, const Rows::Wish& wish) {
  Values values{.spelling = Spelling(wish.usual), .are_small = true};
  if (wish.usual == kKeyword && wish.missing.is_number())
    values.spelling.kind = wish.missing.is_number_float() ? kDouble : kWhole;
  Kind& kind = values.spelling.kind;
  for (const Target& target : targets) {
    const std::optional field = target.index->field(path);
    if (!field) continue;
    const Kind own = field->property->kind == kSummary ? kDouble : field->property->kind;
    if (own == kText)
      illegal(
          "Text fields are not optimised for aggregations and sorting, so {} cannot be used. Use a "
          "keyword field instead. If it has dates, map it as a date with their format.",
          marked(path));
    if (values.is_mapped && own != kind && !(is_numeric(own) && is_numeric(kind)))
      illegal("The field {} is of type {} in {}, and of another in an earlier index.", marked(path),
              marked(field->property->type_name()), marked(target.index->name));
    if (!values.is_mapped) values.spelling = Spelling(*field->property);
    kind = values.is_mapped && own != kind ? kDouble : own;
    values.is_mapped = true;
    values.is_array = values.is_array || field->is_array;
    values.is_summary = values.is_summary || field->property->kind == kSummary;
    const std::optional bounds = bounds_of(target, target.index->column(field->property->column));
    const auto rows = static_cast<double>(target.table->rows() * targets.size());
    values.are_small =
        values.are_small && bounds && std::max({-bounds->first, bounds->second, 0.0}) * rows < 9e18;
  }
  return values;
}

}  // namespace

Rows::Rows(std::vector<Target> targets, BindContext& context, std::int64_t now, bool is_for_view)
    : targets_(std::move(targets)),
      context_(context),
      now_(now),
      is_for_view_(is_for_view),
      exposed_(targets_.size()) {
  for (const Target& target : targets_) {
    context.require(kMayRead, target.index->about->name);
    for (const ColumnDefinition& column : target.index->about->columns) {
      while (column.name.starts_with(prefix_)) prefix_ += 'k';
    }
  }
}

Term Rows::expose(const std::function<Term(const Target&)>& term_for) {
  if (targets_.size() == 1) return term_for(targets_[0]);
  const std::string name = new_name();
  for (std::size_t i = 0; i < targets_.size(); ++i)
    exposed_[i].push_back(aliased(term_for(targets_[i]), name));
  return sql::make_name(name);
}

Term Rows::condition(const Json& query) {
  if (query.is_null()) return truth(true);
  return expose(
      [&](const Target& target) { return condition_of(query, *target.index, now_, is_for_view_); });
}

Values Rows::values(const std::string& path, const Wish& wish) {
  Values values = outline(targets_, path, wish);
  values.are_small = values.are_small && !is_for_view_ && wish.missing.is_null();
  const Kind kind = values.spelling.kind;
  // A number stands for itself here, also in a field of floats.
  Spelling of_missing = kind == kFloat ? Spelling() : values.spelling;
  if (kind == kDate && wish.options != nullptr && wish.missing.is_string())
    of_missing.read_options(*wish.options, wish.usual == kDate);
  const Value missing = wish.missing.is_null() ? Value() : of_missing.read(wish.missing, now_);
  if (kind == kWhole && std::holds_alternative<double>(missing)) values.spelling.kind = kDouble;
  values.term = expose([&](const Target& target) {
    const std::optional field = target.index->field(path);
    const ColumnDefinition* column =
        field ? target.index->column(field->property->column) : nullptr;
    if (is_for_view_ && column == nullptr) illegal("The index has no field {} yet.", marked(path));
    const DataType type = type_for(values.spelling.kind);
    FieldValues own = !field ? FieldValues{null_of(type)} : field->changed([&](Term value) {
      const char* rounding = kind == kDate && !is_for_view_
                                 ? rounding_for(target, column, wish.grain, context_)
                                 : nullptr;
      if (kind == kDate)
        return milliseconds(rounding != nullptr ? call(rounding, {std::move(value)}) : value);
      if (type == TypeId::kFloat64 && field->property->kind != kDouble)
        return call("toFloat64", {std::move(value)});
      return kind == kBoolean ? call("toUInt8", {std::move(value)}) : value;
    });
    if (values.is_array) own = {own.as_array(), true};
    if (is_null(missing)) return own.term;
    Term filler = values.spelling.term(missing);
    // By itself, a large literal is unsigned.
    if (kind == kDate || (kind == kWhole && type == TypeId::kInt64 && to_double(missing) < 0x1p63))
      filler = cast(filler, type);
    return own.is_array ? call("if", {own.exists(), own.term, call("array", {filler})})
                        : call("ifNull", {own.term, filler});
  });
  return values;
}

Term Rows::count() {
  const auto has_weights = [](const Target& target) {
    return target.index->column("_doc_count") != nullptr;
  };
  if (std::ranges::none_of(targets_, has_weights)) return call("count");
  return call("sum", {expose([&](const Target& target) {
                return call("toUInt64",
                            {has_weights(target)
                                 ? call("ifNull", {sql::make_name("_doc_count"), literal(1L)})
                                 : literal(1L)});
              })});
}

Term Rows::alias_filter(const Target& target) const {
  Terms ways;
  for (const Json& filter : target.filters)
    ways.push_back(condition_of(filter, *target.index, now_, is_for_view_));
  return ways.empty() ? truth(true) : any_of(std::move(ways));
}

sql::Select Rows::branch(std::size_t target) const {
  sql::Select select{.columns = exposed_[target],
                     .from = sql::Table{targets_[target].index->table_name()},
                     .where = alias_filter(targets_[target])};
  if (select.columns.empty()) select.columns.push_back(literal(1L));
  return select;
}

sql::Select Rows::over_all(sql::Select select) {
  if (targets_.size() == 1) return over_one(std::move(select), 0, {});
  sql::Select all;
  for (std::size_t i = 0; i < targets_.size(); ++i) all.operands.push_back(branch(i));
  select.from = sql::Table{std::make_shared<const sql::Select>(std::move(all))};
  return select;
}

sql::Select Rows::over_one(sql::Select select, std::size_t target, const Terms& own) {
  sql::Select inner = branch(target);
  if (targets_.size() == 1) {
    select.from = inner.from;
    select.where = all_of({alias_filter(targets_[0]), select.where.value_or(truth(true))});
    select.columns.insert(select.columns.end(), own.begin(), own.end());
    return select;
  }
  for (const Term& term : own)
    select.columns.push_back(
        sql::make_name(inner.columns.emplace_back(aliased(term, new_name())).alias));
  select.from = sql::Table{std::make_shared<const sql::Select>(std::move(inner))};
  return select;
}

void Rows::run(const sql::Select& select, const std::function<void(const Batch&)>& visit) const {
  run_select(select, context_, visit);
}

void run_select(const sql::Select& select, BindContext& context,
                const std::function<void(const Batch&)>& visit) {
  context.attempt = {};
  std::vector<Column> rooms(select.columns.size());
  Batch flat;
  for_each_batch(
      bind_select(select, context), context,
      [&](const Batch& batch) {
        flat = batch;
        for (std::size_t i = 0; i < rooms.size(); ++i)
          flat.columns[i] = flatten(batch.columns[i], rooms[i]);
        visit(flat);
      },
      select.group_by.empty() || !select.order_by.empty());
}

}  // namespace tallystick::elastic
