#pragma once

#include <span>

#include "aggregates/aggregate.h"

namespace tallystick {

/// States that may each be one whole number, and merge by adding. Those of counts and integer sums
/// are, and workers exchange them by the million, so they skip the StateWriter.
class WholeStates {
 public:
  /// Stands for a group that has had no row.
  static constexpr Int128 kNoRows = static_cast<Int128>(UInt128{1} << 127);

  /// Null unless `states` are such.
  [[nodiscard]] static WholeStates* of(AggregateStates& states);

  virtual ~WholeStates() = default;

  /// As bare states: the bytes of each number that are needed, the least first.
  void write_bare(std::size_t first, std::size_t count, Column& out) const;
  void read_bare(const Vector& states, std::span<const GroupId> groups);

  [[nodiscard]] virtual bool are_whole() const = 0;
  virtual void give(std::size_t first, std::span<Int128> numbers) const = 0;
  /// It may change `numbers`.
  virtual void take(std::span<Int128> numbers, const GroupId* groups) = 0;
};

}  // namespace tallystick
