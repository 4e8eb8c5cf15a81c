#pragma once

// The part of a plan that workers run, and how it gets to them.

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "formats/division.h"
#include "plan/plan.h"

namespace tallystick {

/// Steps, from the lowest on. The right side of each join comes as rows.
struct Fragment {
  using Step = std::variant<FilterStep, ProjectStep, UnnestStep, JoinStep, AggregateStep, SortStep,
                            LimitStep>;

  std::vector<Step> steps;
  std::vector<ExpressionPtr> columns;
};

/// What all tasks of a job have in common.
struct Work {
  struct HeldRows {
    std::vector<ExpressionPtr> columns;
    std::string_view packed;
  };

  Division::Kind kind = Division::Kind::kNumbers;
  std::string_view head;
  ScanRequest request;
  /// The first runs over pieces. Any second runs over hash partitions of what that gives.
  std::vector<Fragment> fragments;
  std::size_t key_count = 0;   ///< The first so many columns decide the partition.
  std::vector<HeldRows> held;  ///< For the joins, in turn.
  std::string_view table;      ///< Unless it is empty, the last fragment's rows become its parts.
};

/// False if another process could not compute the same, as with anything random.
[[nodiscard]] bool can_send(const ExpressionPtr& value);
[[nodiscard]] bool can_send(const Fragment::Step& step);

[[nodiscard]] std::string pack_work(const Work& work);
/// The result refers to `bytes`, and to what it adds to `settings`.
[[nodiscard]] Work unpack_work(std::string_view bytes, std::deque<Settings>& settings);

}  // namespace tallystick
