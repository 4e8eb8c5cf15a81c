#pragma once

#include <string>
#include <vector>
#include "elastic/aggregations.h"

namespace tallystick::elastic {

/// One number of a metric's result.
struct Figure {
  std::string name;
  Term value;
  enum class Sort : std::uint8_t {
    kAny,
    kTotal,
    kCount
  } sort = Sort::kAny;  ///< The latter two are 0 over nothing.
  std::string group;    ///< The object that it stands in, if any.
  bool has_text = false;
};

/// A metric whose numbers are cells of its parent's grouping.
class Metric final : public Aggregation {
 public:
  Metric(std::string_view type, Options& options, Level& own_parent);

  void write(BucketId bucket, Reply& out) const override;
  [[nodiscard]] NumberOf number(const std::string& key) override;

  std::vector<Figure> figures;

 private:
  [[nodiscard]] double figure(BucketId bucket, std::size_t place) const;

  Spelling spelling_;
  bool is_keyed_ = true;
};

/// The `percents` of a request, in ascending order.
[[nodiscard]] std::vector<double> percents_of(Options& options);

}  // namespace tallystick::elastic
