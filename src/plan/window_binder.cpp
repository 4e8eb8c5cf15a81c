#include "plan/window_binder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "column/encoding.h"
#include "functions/cast.h"
#include "functions/sort_key.h"

namespace tallystick {
namespace {

using enum WindowFunction::Kind;

constexpr auto kDefinitions = std::to_array<WindowFunctionDefinition>({
    {"row_number", "", kRowNumber, 0, 0, "From 1, within the partition."},
    {"rank", "", kRank, 0, 0, "The number of the first row that ties with this one."},
    {"dense_rank", "denseRank", kDenseRank, 0, 0, "The same without gaps."},
    {"percent_rank", "percentRank", kPercentRank, 0, 0, "(rank - 1) / (rows - 1)"},
    {"cume_dist", "", kCumulativeShare, 0, 0, "The share of rows up to the last that ties."},
    {"ntile", "", kTile, 1, 1, "ntile(n): which of n equal parts the row is in."},
    {"lag", "", kLag, 1, 3, "lag(x[, offset[, default]]): x in an earlier row of the partition."},
    {"lead", "", kLead, 1, 3, "The same in a later row."},
    {"lagInFrame", "", kLag, 1, 3, "As lag, but only within the frame."},
    {"leadInFrame", "", kLead, 1, 3, "As lead, but only within the frame."},
    {"nth_value", "", kNth, 2, 2, "nth_value(x, n): x in the frame's nth row."},
});

class WindowBinder {
 public:
  WindowBinder(const sql::Expression& call, ExpressionBinder& binder, BindContext& context)
      : call_(call), binder_(binder), context_(context) {}

  WindowStep bind(const sql::Select& select) {
    const sql::Window window = completed(*call_.window, select.windows);
    WindowStep step;
    for (const sql::Expression& key : window.partition_by)
      step.partition.push_back(binder_.bind(key));
    for (const auto& [written, descending, nulls_first, fill] : window.order_by) {
      const ExpressionPtr value = binder_.bind(written);
      binder_.check_orderable(value, written.position);
      step.order.push_back(
          {make_sort_key(value, descending, nulls_first), descending, nulls_first});
    }

    WindowStep::Call& call = step.calls.emplace_back();
    if (window.frame)
      call.function.frame = {window.frame->is_range,
                             offset(window.frame->start, window.frame->is_range, step),
                             offset(window.frame->end, window.frame->is_range, step)};
    if (const WindowFunctionDefinition* definition = find_window_function(call_.name)) {
      bind_function(*definition, call);
    } else if (is_aggregate_name(call_.name)) {
      AggregateStep::Call aggregate = binder_.resolve_aggregate(call_);
      call.arguments = std::move(aggregate.arguments);
      call.name = aggregate.function;
      call.function.result = aggregate.aggregate.result;
      call.function.aggregate = std::move(aggregate.aggregate);
    } else {
      refuse(fmt::format("{} is neither an aggregate nor a window function, so it takes no OVER.",
                         excerpt(call_.name)));
    }
    call.column = context_.new_column(call.function.result, sql::to_text(call_));
    return step;
  }

 private:
  [[noreturn]] void refuse(std::string_view message) const {
    context_.fail_at(call_.position, ErrorCode::kBadArguments, message);
  }

  /// With what it takes from the window that it names, which must stand before it.
  [[nodiscard]] sql::Window completed(
      sql::Window window, std::span<const std::pair<std::string, sql::Window>> named) const {
    for (std::string name = window.base; !name.empty();) {
      const auto found =
          std::ranges::find(named, name, &std::pair<std::string, sql::Window>::first);
      if (found == named.end()) refuse(fmt::format("There is no window {}.", excerpt(name)));
      const sql::Window& base = found->second;
      if ((!window.partition_by.empty() && !base.partition_by.empty()) ||
          (!window.order_by.empty() && !base.order_by.empty()))
        refuse(fmt::format("A window cannot change the keys of {}.", excerpt(name)));
      if (window.partition_by.empty()) window.partition_by = base.partition_by;
      if (window.order_by.empty()) window.order_by = base.order_by;
      if (!window.frame) window.frame = base.frame;
      name = base.base;
      named = {named.begin(), found};
    }
    return window;
  }

  [[nodiscard]] std::optional<long double> offset(const sql::Window::Bound& bound, bool is_range,
                                                  const WindowStep& step) const {
    using enum sql::Window::Bound::Kind;
    if (bound.kind == kUnbounded) return std::nullopt;
    if (bound.kind == kCurrentRow) return 0;
    if (is_range) {
      const DataType type = step.order.size() == 1 ? step.order[0].column->type : DataType();
      if (!type.is_number() && !type.is_temporal() && !type.is_decimal())
        refuse("RANGE with an offset needs one key in ORDER BY: a number, a date or a time.");
    }
    const ExpressionPtr constant = binder_.bind_constant(bound.offset, "An offset");
    const auto* real = std::get_if<double>(&constant->value);
    const long double size =
        is_range && real != nullptr && *real >= 0
            ? static_cast<long double>(*real)
            : binder_.bind_count(bound.offset,
                                 is_range
                                     ? "An offset, in seconds for a time and in days for a date,"
                                     : "An offset");
    return bound.kind == kPreceding ? -size : size;
  }

  void bind_function(const WindowFunctionDefinition& definition, WindowStep::Call& call) const {
    const Settings& settings = context_.settings();
    const std::vector<sql::Expression>& written = call_.arguments;
    check_argument_count(definition.name, written.size(), definition.fewest_arguments,
                         definition.most_arguments);
    WindowFunction& function = call.function;
    function.kind = definition.kind;
    call.name = definition.name;
    function.result = function.kind == kPercentRank || function.kind == kCumulativeShare
                          ? TypeId::kFloat64
                          : TypeId::kUInt64;
    if (function.kind == kTile) {
      const std::uint64_t tiles = binder_.bind_count(written[0], "The number of tiles");
      if (tiles == 0) refuse("There must be one tile or more.");
      call.arguments = {make_literal(tiles, TypeId::kUInt64)};
    }
    if (function.kind < kLag) return;

    if (function.kind != kNth && !definition.name.ends_with("InFrame"))
      function.frame = {false, std::nullopt, std::nullopt};
    const ExpressionPtr value = binder_.bind(written[0]);
    const ExpressionPtr distance =
        written.size() > 1 ? binder_.bind(written[1]) : make_literal(std::uint64_t{1});
    const ExpressionPtr absent = written.size() > 2
                                     ? binder_.bind(written[2])
                                     : make_literal(default_value(value->type), value->type);
    if (!distance->type.is_integer()) refuse("The offset must be an integer.");
    const std::optional<DataType> type = widened_type(value->type, absent->type);
    if (!type)
      refuse(fmt::format("The value is {}, but its default is {}.", value->type.name(),
                         absent->type.name()));
    function.result = type->plain().or_null(type->nullable);
    call.arguments = {make_widened(value, function.result, settings),
                      make_cast(distance, TypeId::kInt64, CastMode::kExact, settings),
                      make_widened(absent, function.result, settings)};
  }

  const sql::Expression& call_;
  ExpressionBinder& binder_;
  BindContext& context_;
};

}  // namespace

std::span<const WindowFunctionDefinition> window_functions() { return kDefinitions; }

const WindowFunctionDefinition* find_window_function(std::string_view name) {
  const auto* found =
      std::ranges::find_if(kDefinitions, [&](const WindowFunctionDefinition& definition) {
        return equal_ignoring_case(name, definition.name) ||
               (!name.empty() && equal_ignoring_case(name, definition.alias));
      });
  return found != kDefinitions.end() ? found : nullptr;
}

WindowStep bind_window(const sql::Expression& call, const sql::Select& select,
                       ExpressionBinder& binder, BindContext& context) {
  return WindowBinder(call, binder, context).bind(select);
}

}  // namespace tallystick
