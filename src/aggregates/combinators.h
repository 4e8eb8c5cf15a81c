#pragma once

#include <span>

#include "aggregates/aggregate.h"

namespace tallystick {

/// A suffix that makes one aggregate of another.
struct Combinator {
  std::string_view suffix;
  /// `name` is without the suffix.
  Aggregate (*bind)(const AggregateName& name, std::span<const DataType> arguments,
                    const Settings& settings);
  std::string_view description;
};

/// A suffix comes before any that it ends with.
[[nodiscard]] std::span<const Combinator> combinators();

/// What a group gives that had no row without a NULL.
enum class IfEmpty : std::uint8_t { kInnerResult, kNull, kDefault };

/// Wraps `inner` so that it sees no row with a NULL argument.
[[nodiscard]] Aggregate skip_nulls(const Aggregate& inner, IfEmpty if_empty);

/// A bare state has neither a version nor a checksum, so it must not outlast its statement.
enum class Sealing : std::uint8_t { kSealed, kBare };

/// As -State and -Merge, but of a bound aggregate, and with String as the type of its states.
[[nodiscard]] Aggregate giving_states(const Aggregate& inner, Sealing sealing = Sealing::kSealed);
[[nodiscard]] Aggregate merging_states(const Aggregate& inner, Sealing sealing = Sealing::kSealed);

// Those that other files define or use.
Aggregate bind_array(const AggregateName& name, std::span<const DataType> arguments,
                     const Settings& settings);
Aggregate bind_distinct(const AggregateName& name, std::span<const DataType> arguments,
                        const Settings& settings);
Aggregate bind_for_each(const AggregateName& name, std::span<const DataType> arguments,
                        const Settings& settings);
Aggregate bind_by_key(const AggregateName& name, std::span<const DataType> arguments,
                      const Settings& settings);

/// The elements' types. Throws unless all arguments are arrays.
[[nodiscard]] std::vector<DataType> element_types(std::string_view function,
                                                  std::span<const DataType> arguments);

/// The elements of several arrays a row, which must be equally long.
class ParallelArrays {
 public:
  explicit ParallelArrays(std::span<const DataType> types)
      : types_(types.begin(), types.end()), arrays_(types.size()) {}

  /// Calls `visit` with the elements, a batch at a time, and with the row of each.
  void for_each_batch(std::span<const Vector> arguments, const VisitElements& visit);

 private:
  std::vector<DataType> types_;
  std::vector<Elements> arrays_;
};

}  // namespace tallystick
