#pragma once

#include <memory>
#include <span>
#include <vector>

#include "aggregates/aggregate.h"

namespace tallystick {

/// Any aggregate over a frame that moves forward, in a few merges a row however wide it is.
///
/// The frame is cut at a pivot. One state grows to the right of it. To the left, a state is kept
/// for the rows from each on. When the frame's start passes the pivot, that moves to the frame's
/// end.
class SlidingAggregate {
 public:
  /// Both must outlive it.
  SlidingAggregate(const Aggregate& aggregate, std::span<const Column> arguments);

  /// One row, which holds until the next call. Neither edge may move back.
  [[nodiscard]] Vector over(std::size_t first, std::size_t end);

 private:
  /// Hands out empty states.
  class Pool {
   public:
    explicit Pool(const Aggregate& aggregate) : aggregate_(aggregate) { renew(); }
    /// Moves on to an empty state.
    void renew();

    std::unique_ptr<AggregateStates> states;
    GroupId group = 0;

   private:
    const Aggregate& aggregate_;
  };

  void add_rows(Pool& pool, std::size_t first, std::size_t end);
  void move_pivot(std::size_t first, std::size_t end);

  std::span<const Column> arguments_;
  std::size_t pivot_ = 0;
  std::size_t end_ = 0;
  Pool right_;
  Pool scratch_;
  Buffer<std::string_view> left_;  ///< The state of the one, two, ... rows before the pivot.
  Arena left_bytes_;

  StateWriter writer_;
  std::vector<Vector> slices_;
  Buffer<GroupId> groups_;
  Column result_;
};

}  // namespace tallystick
