#pragma once

#include <span>

#include "exec/window.h"

namespace tallystick {

/// Whole window partitions, sorted. Rows are counted in that order.
class WindowRows {
 public:
  /// `rows` is not empty. Both must outlive it.
  WindowRows(const RowStore& rows, const WindowPlan& plan);

  /// Where each row is in the store.
  [[nodiscard]] std::span<const std::uint32_t> order() const { return order_; }
  /// A value for each row. Its strings may point into the store.
  [[nodiscard]] Column compute(const WindowPlan::Call& call) const;

 private:
  struct Span {
    std::uint32_t first;
    std::uint32_t end;
    friend bool operator==(Span, Span) = default;
  };

  [[nodiscard]] Column sorted(std::size_t column) const;
  void mark_changes(std::size_t column, std::uint8_t mark);
  /// Calls `visit(row, partition, peers)` for each row in turn.
  template <typename Visit>
  void for_each_row(Visit visit) const;
  [[nodiscard]] Buffer<long double> range_values() const;
  [[nodiscard]] Buffer<Span> frames(const Frame& frame) const;
  [[nodiscard]] Column ranks(const WindowPlan::Call& call) const;
  [[nodiscard]] Column other_rows(const WindowPlan::Call& call) const;
  [[nodiscard]] Column aggregates(const WindowPlan::Call& call) const;

  const RowStore& rows_;
  const WindowPlan& plan_;
  Buffer<std::uint32_t> order_;
  Buffer<std::uint8_t> starts_;  ///< What starts at each row, and at the end.
};

}  // namespace tallystick
