#pragma once

#include <span>
#include <string_view>

#include "aggregates/aggregate.h"

namespace tallystick {

/// What a definition binds itself to. The types are plain: rows with a NULL never reach it.
struct AggregateCall {
  std::string_view name;
  std::span<const Value> parameters;
  std::vector<DataType> arguments;
  const Settings& settings;

  /// Unless `holds`, refuses argument i as not being `wanted`, such as "a number".
  void require(std::size_t i, bool holds, std::string_view wanted) const;
  /// A number or a Decimal.
  void require_number(std::size_t i) const;
  /// A number, date or time.
  void require_position(std::size_t i) const;
  /// Requires the arguments from `first` on to be conditions.
  void require_conditions(std::size_t first) const;

  /// Parameter i, a whole number in this range, or `absent` if there is none. Without `absent` it
  /// is required.
  [[nodiscard]] std::uint64_t count_parameter(std::size_t i, std::uint64_t least,
                                              std::uint64_t most,
                                              std::optional<std::uint64_t> absent = {}) const;
  [[nodiscard]] const std::string& text_parameter(std::size_t i) const;
  [[noreturn]] void refuse_parameter(std::size_t i, std::string_view wanted) const;
};

struct AggregateDefinition {
  std::string_view names;  ///< The name and then any aliases, with spaces between.
  std::size_t fewest_arguments;
  std::size_t most_arguments;
  std::size_t most_parameters;
  Aggregate (*bind)(const AggregateCall&);
  std::string_view description;
  /// Otherwise a group of only NULLs gives NULL, unless the result is an array or a map.
  bool is_never_null = false;

  [[nodiscard]] std::string_view name() const { return names.substr(0, names.find(' ')); }
};

inline constexpr bool kNeverNull = true;
inline constexpr std::size_t kManyArguments = 64;

struct AggregateFamily {
  std::string_view title;
  std::span<const AggregateDefinition> definitions;
};

[[nodiscard]] std::span<const AggregateFamily> aggregate_families();

// One file each.
AggregateFamily total_aggregates();
AggregateFamily extreme_aggregates();
AggregateFamily distinct_aggregates();
AggregateFamily uniq_aggregates();
AggregateFamily quantile_aggregates();
AggregateFamily statistic_aggregates();
AggregateFamily list_aggregates();
AggregateFamily map_aggregates();
AggregateFamily bit_aggregates();
AggregateFamily event_aggregates();
AggregateFamily series_aggregates();

/// An Aggregate whose states are `States(arguments...)`.
template <typename States, typename... Arguments>
Aggregate aggregate_of(DataType result, const Arguments&... arguments) {
  return {std::move(result), [=] { return std::make_unique<States>(arguments...); }};
}

/// These set one property.
[[nodiscard]] Aggregate summarising(Aggregate aggregate);
[[nodiscard]] Aggregate in_order(Aggregate aggregate);
/// For functions that share their states, or whose parameters do not shape them.
[[nodiscard]] Aggregate of_kind(std::string kind, Aggregate aggregate);

[[nodiscard]] Aggregate count_rows();
/// The type of the sum of a number or a Decimal.
[[nodiscard]] DataType total_type(const DataType& type);

/// Without all that does not change how a value is stored. For Aggregate::state_kind.
[[nodiscard]] DataType stored_form(DataType type);

}  // namespace tallystick
