#pragma once

#include <functional>
#include <span>

#include "aggregates/aggregate.h"
#include "aggregates/summary_kernels.h"

namespace tallystick {

/// Where the rows of a batch go. A slot stands for one group; several slots may share a group.
struct Slots {
  std::span<const Code> of_rows;
  std::size_t count = 0;  ///< Above every slot.
  bool is_run = false;    ///< All rows have the same slot.
};

/// Summarises a numeric column for each slot in one pass, on behalf of all the aggregates that
/// take summaries of it. A row costs one vector addition and one vector minimum.
class NumericSummary {
 public:
  /// With more slots than this, watching the cells for overflow costs more than they save.
  static constexpr std::size_t kMostSlots = 1 << 17;

  /// Receives summaries and their slots. It may change the slots.
  using Sink = std::function<void(std::span<const Summary>, std::span<Code>)>;

  explicit NumericSummary(Sink sink) : sink_(std::move(sink)) {}

  /// Adds the rows that are not NULL, apart from strays: floats that are not finite, or far from
  /// the others in size. It returns those rows, for the caller to add one by one.
  [[nodiscard]] std::span<const std::uint32_t> add(const Vector& values, const Slots& slots);
  /// Hands all that it holds to the sink. Call it before slots change their meaning.
  void flush() { flush_from(1); }

 private:
  void make_room(const Slots& slots);
  void add_dictionary(const Vector& values, const Slots& slots);
  void add_flat(const Vector& numbers, const Slots& slots);
  bool rescale_for(const Vector& numbers);
  void flush_from(std::uint32_t least_count);
  [[nodiscard]] CellTables tables();

  Sink sink_;
  Buffer<Cell> cells_;
  std::size_t copies_ = 0;
  std::size_t rows_until_check_ = 0;    ///< No cell can overflow sooner.
  std::size_t rows_until_rescale_ = 0;  ///< Bounds the time that rescaling can take.
  int exponent_ = 0;

  Buffer<Cell> prepared_;  ///< For the entries of one dictionary, or for some flat rows.
  std::uint64_t prepared_dictionary_ = 0;
  bool dictionary_has_strays_ = false;

  Buffer<std::uint32_t> strays_;
  Column flat_;
  Column wide_;
  Buffer<Summary> summaries_;
  Buffer<Code> summary_slots_;
};

}  // namespace tallystick
