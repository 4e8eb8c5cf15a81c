#pragma once

#include <memory>
#include "elastic/level.h"

namespace tallystick::elastic {

/// Adds the nodes of `aggs` to a level, and all within them.
void add_aggregations(const Json& aggregations, Level& level);

/// Makes one node from its options, which the caller finishes. `type` is its name in a request.
using MakeAggregation = std::unique_ptr<Aggregation>(std::string_view type, Options& options,
                                                     Level& parent);

// One file for each group of kinds. aggregations.cpp lists them.
MakeAggregation make_terms;
MakeAggregation make_composite;
MakeAggregation make_histogram;
MakeAggregation make_auto_histogram;
MakeAggregation make_ranges;
MakeAggregation make_filters;
MakeAggregation make_single_bucket;
MakeAggregation make_metric;
MakeAggregation make_top_hits;
MakeAggregation make_series_pipeline;
MakeAggregation make_bucket_script;
MakeAggregation make_bucket_sort;
MakeAggregation make_sibling_pipeline;

}  // namespace tallystick::elastic
