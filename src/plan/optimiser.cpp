#include "plan/optimiser.h"

namespace tallystick {

void optimise(Query& query, BindContext& context) {
  struct Rewrite {
    void (*apply)(Query&, BindContext&);
    bool Settings::* is_on;
  };
  constexpr auto kRewrites = std::to_array<Rewrite>({
      {prune_columns, &Settings::use_simplification},
      {simplify_algebra, &Settings::use_simplification},
      {drop_sorts, &Settings::use_simplification},
      {push_filters, &Settings::use_filter_pushdown},
      {carry_conditions, &Settings::use_filter_pushdown},
      {merge_projections, &Settings::use_simplification},
      {simplify_algebra,
       &Settings::use_simplification},  // For what has been written into one another.
      {skip_merges, &Settings::use_merge_skipping},
      {use_rollups, &Settings::use_rollups},
      {drop_keys, &Settings::use_simplification},
      {hold_smaller_sides, &Settings::use_join_swapping},
      {offer_filters_to_scans, &Settings::use_statistics_pruning},
      {offer_keys_to_scans, &Settings::use_statistics_pruning},
      {limit_sorts, &Settings::use_top_n},
      {group_by_ranges, &Settings::use_streaming_grouping},
      {share_expressions, &Settings::use_simplification},
  });
  for (const auto [apply, is_on] : kRewrites) {
    if (context.settings().*is_on) apply(query, context);
  }
  prune_columns(query, context);
}

}  // namespace tallystick
