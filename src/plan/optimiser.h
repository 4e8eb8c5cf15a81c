#pragma once

#include "plan/plan.h"

namespace tallystick {

/// Applies the rewrites in rewrites/. None changes a result.
void optimise(Query& query, const Settings& settings);

void push_filters(Query& query, const Settings& settings);
void hold_smaller_sides(Query& query, const Settings& settings);
void offer_filters_to_scans(Query& query, const Settings& settings);
void limit_sorts(Query& query, const Settings& settings);
void prune_columns(Query& query, const Settings& settings);

}  // namespace tallystick
