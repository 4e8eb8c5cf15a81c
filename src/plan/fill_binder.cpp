#include "plan/fill_binder.h"

#include <fmt/format.h>

#include "base/text.h"
#include "functions/cast.h"
#include "functions/function.h"

namespace tallystick {

namespace {

bool is_whole_days(const Expression& interval) {
  const std::string_view unit = kIntervalUnits[interval.type.scale];
  const std::int64_t per_day =
      unit == "Second" ? 86'400 : (unit == "Minute" ? 1440 : (unit == "Hour" ? 24 : 1));
  return !unit.ends_with("second") && std::get<std::int64_t>(interval.value) % per_day == 0;
}

class FillBinder {
 public:
  FillBinder(const sql::SortKey& written, ExpressionBinder& binder, BindContext& context)
      : written_(written), binder_(binder), context_(context) {}

  void bind_steps(FillStep& fill) const {
    const DataType type = fill.key.column->type.plain();
    if (!type.is_number() && !type.is_temporal() && !type.is_decimal())
      refuse(
          fmt::format("WITH FILL needs a number, a date or a time, but this is {}.", type.name()));
    const auto bound = [&](const std::optional<sql::Expression>& end, std::string_view what) {
      return end ? make_cast(binder_.bind_constant(*end, what), type.or_null(), CastMode::kExact,
                             settings())
                 : make_literal({});
    };
    fill.from = bound(written_.fill->from, "FROM");
    fill.to = bound(written_.fill->to, "TO");
    fill.step = written_.fill->step ? binder_.bind_constant(*written_.fill->step, "STEP")
                                    : make_literal(std::int64_t{written_.descending ? -1 : 1});
    if (!holds(written_.descending ? "less" : "greater",
               {make_call("toFloat64", {fill.step}, settings()), make_literal(0.0)}))
      refuse("STEP must be above 0, or with DESC below it.");
    if (holds(written_.descending ? "greater" : "less", {fill.to, fill.from}))
      refuse("TO must not come before FROM.");
    if (type.is_date() && fill.step->type.is_interval() && !is_whole_days(*fill.step))
      refuse("The STEP of a date must be a whole number of days.");
    if (!fill.step->type.is_interval())
      fill.step = make_cast(fill.step,
                            (type.is_float() || type.is_decimal() ? type : TypeId::kInt64)
                                .or_null(fill.step->type.nullable),
                            CastMode::kExact, settings());
    fill.next = make_cast(make_call("plus", {fill.key.column, fill.step}, settings()),
                          type.or_null(), CastMode::kExact, settings());
  }

  void bind_interpolated(std::span<const std::pair<std::string, sql::Expression>> listed,
                         std::span<const SortStep::Key> keys, std::span<const BoundColumn> outputs,
                         FillStep& fill) const {
    const auto is_key = [&](const ExpressionPtr& column) {
      return std::ranges::any_of(
          keys, [&](const SortStep::Key& key) { return key.column->column == column->column; });
    };
    ExpressionBinder::Locals row;
    for (const auto& [about, column] : outputs) {
      row.emplace_back(about.name, column);
      if (listed.empty() && !is_key(column)) fill.interpolated.push_back({column, column});
    }
    for (const auto& [name, value] : listed) {
      const auto own = std::ranges::find(row, name, &ExpressionBinder::Locals::value_type::first);
      if (own == row.end() || is_key(own->second))
        refuse(fmt::format("{} must be a column of the result that is not in ORDER BY.",
                           excerpt(name)));
      fill.interpolated.push_back(
          {own->second, make_cast(ExpressionBinder(nullptr, context_).bind_with(value, row),
                                  own->second->type, CastMode::kExplicit, settings())});
    }
  }

  [[noreturn]] void refuse(std::string_view message) const {
    context_.fail_at(written_.expression.position, ErrorCode::kBadFill, message);
  }

 private:
  [[nodiscard]] const Settings& settings() const { return context_.settings(); }
  [[nodiscard]] bool holds(std::string_view comparison,
                           std::vector<ExpressionPtr> constants) const {
    return make_call(comparison, std::move(constants), settings())->value ==
           Value(std::uint64_t{1});
  }

  const sql::SortKey& written_;
  ExpressionBinder& binder_;
  BindContext& context_;
};

}  // namespace

std::optional<FillStep> bind_fill(const sql::Select& select,
                                  std::span<const sql::SortKey* const> written,
                                  std::span<const SortStep::Key> keys,
                                  std::span<const BoundColumn> outputs, ExpressionBinder& binder,
                                  BindContext& context) {
  const auto is_filled = [](const sql::SortKey* key) { return key->fill != nullptr; };
  const std::size_t place = std::ranges::find_if(written, is_filled) - written.begin();
  if (place == written.size() && select.interpolate)
    fail(ErrorCode::kBadFill, "INTERPOLATE needs WITH FILL.");
  if (place == written.size()) return std::nullopt;
  if (std::ranges::count_if(written, is_filled) > 1)
    context.fail_at(written[place]->expression.position, ErrorCode::kNotImplemented,
                    "WITH FILL on several keys is not supported.");
  FillStep fill{keys[place]};
  for (const SortStep::Key& key : keys.first(place)) fill.groups.push_back(key.column);
  const FillBinder own(*written[place], binder, context);
  own.bind_steps(fill);
  if (select.interpolate) own.bind_interpolated(*select.interpolate, keys, outputs, fill);
  return fill;
}

}  // namespace tallystick
