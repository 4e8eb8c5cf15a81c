#pragma once

#include <optional>

#include "exec/top_groups.h"
#include "plan/plan.h"

namespace tallystick {

/// A grouping of which a sort wants only the top.
struct TopList {
  const AggregateStep* grouping;
  TopGroups top;
};

/// If `plan` is such a sort, of which `count` rows are wanted, and the grouping's rows are many and
/// cheap to read again.
[[nodiscard]] std::optional<TopList> find_top_list(const Plan& plan, std::uint64_t count);

}  // namespace tallystick
