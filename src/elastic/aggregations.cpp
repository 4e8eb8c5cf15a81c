#include "elastic/aggregations.h"

#include <algorithm>
#include <array>

namespace tallystick::elastic {
namespace {

struct AggregationType {
  std::string_view name;
  MakeAggregation* make;
  std::string_view prefix = {};  ///< For `typed_keys`, if it is not the name.
};

constexpr auto kTypes = std::to_array<AggregationType>({
    {"terms", make_terms},
    {"multi_terms", make_terms},
    {"rare_terms", make_terms},
    {"composite", make_composite},
    {"histogram", make_histogram},
    {"date_histogram", make_histogram},
    {"auto_date_histogram", make_auto_histogram},
    {"range", make_ranges},
    {"date_range", make_ranges},
    {"ip_range", make_ranges},
    {"filters", make_filters},
    {"filter", make_single_bucket},
    {"missing", make_single_bucket},
    {"global", make_single_bucket},
    {"value_count", make_metric},
    {"sum", make_metric},
    {"min", make_metric},
    {"max", make_metric},
    {"avg", make_metric},
    {"weighted_avg", make_metric},
    {"stats", make_metric},
    {"extended_stats", make_metric},
    {"cardinality", make_metric},
    {"percentiles", make_metric, "tdigest_percentiles"},
    {"percentile_ranks", make_metric, "tdigest_percentile_ranks"},
    {"rate", make_metric},
    {"top_hits", make_top_hits},
    {"top_metrics", make_top_hits},
    {"derivative", make_series_pipeline},
    {"cumulative_sum", make_series_pipeline, "simple_value"},
    {"serial_diff", make_series_pipeline, "simple_value"},
    {"moving_fn", make_series_pipeline, "simple_value"},
    {"bucket_script", make_bucket_script, "simple_value"},
    {"bucket_selector", make_bucket_script},
    {"bucket_sort", make_bucket_sort},
    {"avg_bucket", make_sibling_pipeline, "simple_value"},
    {"sum_bucket", make_sibling_pipeline, "simple_value"},
    {"min_bucket", make_sibling_pipeline, "bucket_metric_value"},
    {"max_bucket", make_sibling_pipeline, "bucket_metric_value"},
    {"stats_bucket", make_sibling_pipeline},
    {"extended_stats_bucket", make_sibling_pipeline},
    {"percentiles_bucket", make_sibling_pipeline},
});

void add_aggregation(const std::string& name, const Json& node, Level& level) {
  if (name.empty() || name.find_first_of("[]>") != std::string::npos)
    malformed(
        "Invalid aggregation name {}. Aggregation names can contain any character except '[', ']', "
        "and '>'",
        marked(name));
  if (++level.plan.nodes > Plan::kMostNodes)
    illegal("A request may have at most {} aggregations.", Plan::kMostNodes);
  const AggregationType* type = nullptr;
  for (const auto& [key, body] : members_of(node, name)) {
    if (key == "aggs" || key == "aggregations" || key == "meta") continue;
    if (type != nullptr)
      malformed("Found two aggregation type definitions in {}: [{}] and {}", marked(name),
                type->name, marked(key));
    type = std::ranges::find(kTypes, key, &AggregationType::name);
    if (type == kTypes.end()) malformed("The aggregation type {} is not supported.", marked(key));
  }
  if (type == nullptr) malformed("Missing definition for aggregation {}", marked(name));
  // The options of a filter are its query.
  const Json body =
      type->name == "filter" ? Json{{"query", member(node, type->name)}} : member(node, type->name);
  Options options(body, std::string(type->name));
  Aggregation& made = *level.children.emplace_back(type->make(type->name, options, level));
  options.finish();
  made.name = name;
  made.meta = member(node, "meta");
  if (made.prefix.empty()) made.prefix = type->prefix.empty() ? type->name : type->prefix;
  if (made.inner() != nullptr)
    made.inner()->path = level.path.empty() ? name : level.path + '>' + name;
  for (const char* key : {"aggs", "aggregations"}) {
    if (member(node, key).empty()) continue;
    if (made.inner() == nullptr)
      illegal("Aggregator {} of type [{}] cannot accept sub-aggregations", marked(name),
              type->name);
    add_aggregations(member(node, key), *made.inner());
  }
}

}  // namespace

void add_aggregations(const Json& aggregations, Level& level) {
  for (const auto& [name, node] : members_of(aggregations, "aggs"))
    add_aggregation(name, node, level);
}

}  // namespace tallystick::elastic
