#include "plan/optimiser.h"

namespace tallystick {

void optimise(Query& query, const Settings& settings) {
  for (const auto rewrite :
       {push_filters, hold_smaller_sides, offer_filters_to_scans, limit_sorts, prune_columns})
    rewrite(query, settings);
}

}  // namespace tallystick
