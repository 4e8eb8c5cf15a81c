#include "formats/pruning.h"

#include <algorithm>

#include "base/query_context.h"
#include "functions/function.h"

namespace tallystick {
namespace {

bool may_be_true(const ExpressionPtr& condition) {
  return !condition->is_literal() ||
         (!is_null(condition->value) && condition->value != Value(std::uint64_t{0}));
}

bool keeps_order(const Expression& call) {
  // The names of an Enum do not sort as its codes do, alone or within an array.
  return call.computation->keeps_order ||
         (call.computation->is_implicit_cast && !call.type.is_string() && !call.type.is_nested());
}

/// The column that `value` is, apart from functions that keep the order of its values.
const Expression* column_within(const Expression& value) {
  if (value.is_column()) return &value;
  if (value.is_literal() || !keeps_order(value)) return nullptr;
  // With a NULL, the result would be NULL where the column is not.
  const auto is_value = [](const ExpressionPtr& other) {
    return other->is_literal() && !is_null(other->value);
  };
  return std::ranges::all_of(std::span(value.arguments).subspan(1), is_value)
             ? column_within(*value.arguments[0])
             : nullptr;
}

class Pruner {
 public:
  Pruner(const ValueRanges& ranges, const Settings& settings)
      : ranges_(ranges), settings_(settings) {}

  [[nodiscard]] bool may_pass(const ExpressionPtr& condition) const {
    const auto recurse = [&](const ExpressionPtr& part) { return may_pass(part); };
    if (condition->is_call_of("and")) return std::ranges::all_of(condition->arguments, recurse);
    if (condition->is_call_of("or")) return std::ranges::any_of(condition->arguments, recurse);
    try {
      const ExpressionPtr rest =
          substitute(condition, [&](const auto& part) { return only_value(*part); });
      return rest->kind == Expression::Kind::kCall ? may_pass_range(*rest) : may_be_true(rest);
    } catch (const RowError&) {
      return true;  // Whether this is an error of the query is for the rows to say.
    }
  }

 private:
  [[nodiscard]] const ValueRange* range_of(const Expression& value) const {
    const Expression* column = column_within(value);
    const auto found = column != nullptr ? ranges_.find(column->column) : ranges_.end();
    return found != ranges_.end() ? &found->second : nullptr;
  }

  [[nodiscard]] ExpressionPtr only_value(const Expression& column) const {
    const ValueRange* range = column.is_column() ? range_of(column) : nullptr;
    if (range == nullptr) return nullptr;
    if (range->has_only_nulls)
      return column.type.nullable ? make_literal({}, column.type) : nullptr;
    // The bounds of floats say nothing of NaN.
    const bool is_one_value = range->least && !range->may_have_nulls && !column.type.is_float() &&
                              range->least->value == range->greatest->value;
    return is_one_value ? range->least : nullptr;
  }

  /// Of a value that has a column within it. Null if they are not known.
  [[nodiscard]] std::array<ExpressionPtr, 2> bounds_of(const Expression& value,
                                                       const ValueRange& range) const {
    if (value.is_column()) return {range.least, range.greatest};
    std::array<ExpressionPtr, 2> bounds = bounds_of(*value.arguments[0], range);
    if (!bounds[0]) return {};
    const auto* ticks = std::get_if<std::int64_t>(&bounds[0]->value);
    if (bounds[0]->type.is_time() && ticks != nullptr && *ticks < 0 &&
        !value.computation->is_implicit_cast)
      return {};
    for (ExpressionPtr& bound : bounds) {
      std::vector<ExpressionPtr> arguments = value.arguments;
      arguments[0] = bound;
      bound = make_computed(value.name, value.type, std::move(arguments), value.computation);
    }
    return may_be_true(make_call("lessOrEquals", {bounds[0], bounds[1]}, settings_))
               ? bounds
               : decltype(bounds)();
  }

  /// A NaN or a NULL passes none of the comparisons that are used here.
  [[nodiscard]] bool may_pass_range(const Expression& call) const {
    if (call.arguments.empty()) return true;
    const bool is_swapped = call.arguments.size() == 2 && call.arguments[0]->is_literal();
    const ExpressionPtr& subject = call.arguments[is_swapped ? 1 : 0];
    const ValueRange* range = range_of(*subject);
    if (range == nullptr) return true;
    if (call.name == "isNull") return range->may_have_nulls;
    const auto [least, greatest] = bounds_of(*subject, *range);
    if (!least) return true;
    if (call.name == "startsWith" && !is_swapped && call.arguments[1]->is_literal() &&
        !is_null(call.arguments[1]->value)) {
      const auto& prefix = std::get<std::string>(call.arguments[1]->value);
      return std::get<std::string>(least->value).substr(0, prefix.size()) <= prefix &&
             prefix <= std::get<std::string>(greatest->value);
    }
    const auto holds = [&](std::string_view name, const ExpressionPtr& bound,
                           const ExpressionPtr& other) {
      return may_be_true(
          make_call(name, {is_swapped ? other : bound, is_swapped ? bound : other}, settings_));
    };
    const auto others =
        std::span(call.arguments).subspan(is_swapped ? 0 : 1, call.arguments.size() - 1);
    if (call.name == "equals" || call.name == "in") {
      return std::ranges::any_of(others, [&](const ExpressionPtr& other) {
        // A long list would take long to bind twice for each row group.
        if (other->is_literal() && least->is_literal() && greatest->is_literal() &&
            !other->type.is_float() && other->type.plain() == least->type.plain()) {
          return least->value <= other->value && other->value <= greatest->value;
        }
        return holds(is_swapped ? "greaterOrEquals" : "lessOrEquals", least, other) &&
               holds(is_swapped ? "lessOrEquals" : "greaterOrEquals", greatest, other);
      });
    }
    for (const std::string_view name : {"less", "lessOrEquals", "greater", "greaterOrEquals"}) {
      if (call.name == name)
        return holds(name, least, others[0]) || holds(name, greatest, others[0]);
    }
    return true;
  }

  const ValueRanges& ranges_;
  const Settings& settings_;
};

}  // namespace

bool may_pass(const ExpressionPtr& filter, const ValueRanges& ranges, const Settings& settings) {
  return !filter || !settings.use_statistics_pruning || Pruner(ranges, settings).may_pass(filter);
}

std::vector<RowRange> rows_that_may_pass(const ExpressionPtr& filter, ValueRanges ranges,
                                         const PageRanges& pages, std::size_t rows,
                                         const Settings& settings) {
  std::map<std::size_t, ValueRanges> changes;
  for (const auto& [id, own] : pages) {
    for (const PageRange& page : own) changes[page.first_row][id] = page.values;
  }
  if (changes.size() < 2) return {{0, rows}};
  std::vector<RowRange> wanted;
  for (auto change = changes.begin(); change != changes.end();) {
    check_cancelled();
    for (const auto& [id, values] : change->second) ranges[id] = values;
    const std::size_t first = change->first;
    const std::size_t end = ++change != changes.end() ? change->first : rows;
    if (!may_pass(filter, ranges, settings)) continue;
    !wanted.empty() && wanted.back().end == first ? void(wanted.back().end = end)
                                                  : wanted.push_back({first, end});
  }
  return wanted;
}

}  // namespace tallystick
