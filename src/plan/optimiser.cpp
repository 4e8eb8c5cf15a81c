#include "plan/optimiser.h"
#include <vector>
#include "plan/conditions.h"
#include "plan/sharding.h"
#include "storage/table_source.h"

namespace tallystick {
namespace {

struct Rewrite {
  void (*apply)(Query&, BindContext&);
  bool Settings::* is_on;
};

void apply_all(std::span<const Rewrite> rewrites, Query& query, BindContext& context) {
  for (const auto [apply, is_on] : rewrites) {
    if (context.settings().*is_on) apply(query, context);
  }
}

}  // namespace

ExpressionPtr fixed_value(const ExpressionPtr& value, const Plan& plan) {
  const auto* join = std::get_if<JoinStep>(&plan.step);
  if (join != nullptr && !join->keeps_right) return fixed_value(value, plan.inputs[0]);
  const auto* filter = std::get_if<FilterStep>(&plan.step);
  if (filter == nullptr || value->is_random || !is_same_when_equal(value->type)) return nullptr;
  std::vector<ExpressionPtr> conditions;
  add_conjuncts(filter->condition, conditions);
  for (const ExpressionPtr& condition : conditions) {
    const std::vector<ExpressionPtr>& sides = condition->arguments;
    if (condition->is_call_of("equals") && sides[1]->is_literal() && !is_null(sides[1]->value) &&
        sides[1]->type.plain() == value->type.plain() && !value->type.is_nested() &&
        same_expression(*sides[0], *value))
      return make_literal(sides[1]->value, value->type);
  }
  return fixed_value(value, plan.inputs[0]);
}

ScanStep* scan_of_stored_rows(Plan& plan) {
  if (std::holds_alternative<FilterStep>(plan.step)) return scan_of_stored_rows(plan.inputs[0]);
  auto* scan = std::get_if<ScanStep>(&plan.step);
  const auto* source =
      scan != nullptr ? dynamic_cast<const TableSource*>(scan->source.get()) : nullptr;
  return source != nullptr && source->gives_stored_rows() ? scan : nullptr;
}

void optimise(Query& query, BindContext& context) {
  rewrite(query, context);
  sift_on_workers(query, context);
  distribute(query, context);
  tune(query, context);
}

void rewrite(Query& query, BindContext& context) {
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
      {skip_groupings, &Settings::use_merge_skipping},
      {hold_smaller_sides, &Settings::use_join_swapping},
      {offer_filters_to_scans, &Settings::use_statistics_pruning},
      {offer_keys_to_scans, &Settings::use_statistics_pruning},

  });
  if (context.settings().distributed_group_by_no_merge != 0 &&
      std::holds_alternative<sql::Select>(context.statement->body))
    require_groups_within_shards(query.plan, context);
  apply_all(kRewrites, query, context);
}

void tune(Query& query, BindContext& context) {
  constexpr auto kRewrites = std::to_array<Rewrite>({
      {limit_sorts, &Settings::use_top_n},
      {group_by_ranges, &Settings::use_streaming_grouping},
      {group_by_codes, &Settings::use_dictionary_vectors},
      {share_expressions, &Settings::use_simplification},
  });
  apply_all(kRewrites, query, context);
  prune_columns(query, context);
}

}  // namespace tallystick
