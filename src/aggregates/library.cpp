#include "aggregates/library.h"

#include <fmt/format.h>

namespace tallystick {

void AggregateCall::require(std::size_t i, bool holds, std::string_view wanted) const {
  if (holds) return;
  fail(ErrorCode::kIllegalArgumentType, "{} needs {}, but its argument{} is {}.{}", name, wanted,
       arguments.size() > 1 ? fmt::format(" {}", i + 1) : "", arguments[i].name(),
       arguments[i].is_state()
           ? " A state is read by its own function with -Merge, such as countMerge."
           : "");
}

void AggregateCall::require_number(std::size_t i) const {
  require(i, arguments[i].is_number() || arguments[i].is_decimal(), "a number");
}

void AggregateCall::require_position(std::size_t i) const {
  require(i, arguments[i].is_number() || arguments[i].is_temporal(), "a number, date or time");
}

void AggregateCall::require_conditions(std::size_t first) const {
  for (std::size_t i = first; i < arguments.size(); ++i)
    require(i, arguments[i].physical() == Physical::kUInt8, "a condition");
}

std::uint64_t AggregateCall::count_parameter(std::size_t i, std::uint64_t least, std::uint64_t most,
                                             std::optional<std::uint64_t> absent) const {
  if (i >= parameters.size() && absent) return *absent;
  const auto* count = i < parameters.size() ? std::get_if<std::uint64_t>(&parameters[i]) : nullptr;
  if (count == nullptr || *count < least || *count > most) {
    refuse_parameter(i, most == UINT64_MAX
                            ? fmt::format("a whole number, {} or more", least)
                            : fmt::format("a whole number from {} to {}", least, most));
  }
  return *count;
}

const std::string& AggregateCall::text_parameter(std::size_t i) const {
  const auto* text = i < parameters.size() ? std::get_if<std::string>(&parameters[i]) : nullptr;
  if (text == nullptr) refuse_parameter(i, "a string");
  return *text;
}

void AggregateCall::refuse_parameter(std::size_t i, std::string_view wanted) const {
  fail(ErrorCode::kBadArguments,
       "Parameter {0} of {1} must be {2}. Parameters come first: {1}(parameters)(arguments).",
       i + 1, name, wanted);
}

Aggregate summarising(Aggregate aggregate) {
  aggregate.takes_summaries = true;
  return aggregate;
}

Aggregate in_order(Aggregate aggregate) {
  aggregate.depends_on_order = true;
  return aggregate;
}

Aggregate of_kind(std::string kind, Aggregate aggregate) {
  aggregate.state_kind = std::move(kind);
  return aggregate;
}

DataType stored_form(DataType type) {
  type = type.plain().or_null(type.nullable);
  type.time_zone.clear();
  type.field_names.clear();
  for (DataType& part : type.parts) part = stored_form(part);
  return type;
}

}  // namespace tallystick
