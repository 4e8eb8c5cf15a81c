#pragma once

#include <span>
#include <string_view>
#include <vector>
#include "base/activity.h"
#include "catalog/catalog.h"

namespace tallystick {

struct MetricInputs;

/// One whose name ends in `_total` counts up from the start of the process.
struct Metric {
  std::string_view name;
  std::string_view description;
  double (*value)(const MetricInputs&);
};

[[nodiscard]] std::span<const Metric> metrics();
/// The value of each, now.
[[nodiscard]] std::vector<double> measure_metrics(const Activity& activity, Catalog& catalog);

}  // namespace tallystick
