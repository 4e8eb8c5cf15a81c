#include <algorithm>
#include <cmath>
#include <numeric>
#include "elastic/gaps.h"
#include "elastic/metrics.h"

namespace tallystick::elastic {
namespace {

/// Sums up a number over the buckets of an aggregation beside it.
class SiblingPipeline final : public Aggregation {
 public:
  SiblingPipeline(std::string_view type, Options& options, Level& own_parent)
      : Aggregation(own_parent), type_(type.substr(0, type.rfind('_'))), gaps_(gaps_of(options)) {
    is_pipeline = true;
    paths = {text_of(options.required("buckets_path"))};
    if (type_ == "extended_stats") sigma_ = options.number("sigma", sigma_);
    if (sigma_ < 0) illegal("[sigma] cannot be negative.");
    if (type_ != "percentiles") return;
    percents_ = percents_of(options);
    is_keyed_ = options.flag("keyed", true);
  }

  void compute() override {
    // Levels of one bucket number theirs as their parents do, so the path may pass through those.
    std::string_view rest = paths[0];
    for (source_ = &parent; source_ == &parent || source_->shape == Level::Shape::kOne;) {
      const std::size_t arrow = std::min(rest.find('>'), rest.size());
      const auto [child, key] = source_->step(rest.substr(0, arrow));
      source_ = child->inner();
      if (source_ == nullptr ||
          (arrow == rest.size() && (key.empty() || source_->shape == Level::Shape::kOne)))
        illegal("The [buckets_path] {} must lead through a multi-bucket aggregation to a number.",
                marked(paths[0]));
      if (arrow == rest.size())
        rest = rest.substr(rest.size() - key.size());
      else
        rest.remove_prefix(arrow + 1);
    }
    input_ = with_gaps(*source_, std::string(rest), gaps_);
  }

  void write(BucketId bucket, Reply& out) const override {
    const std::string members = dump(result(bucket));
    out.next() += std::string_view(members).substr(1, members.size() - 2);
  }

  [[nodiscard]] NumberOf number(const std::string& key) override {
    return [this, key](BucketId bucket) {
      const Json figure = figure_in(result(bucket), key);
      if (!figure.is_number()) std::ignore = Aggregation::number(key);
      return figure.get<double>();
    };
  }

 private:
  /// What a path names in a result. Null if there is no such thing.
  [[nodiscard]] Json figure_in(const Json& all, const std::string& key) const {
    if (key.starts_with("std_upper") || key.starts_with("std_lower"))
      return member(member(all, "std_deviation_bounds"), key.substr(4));
    if (percents_.empty() || key.empty()) return member(all, key.empty() ? "value" : key);
    if (is_keyed_) return member(all["values"], java_text(number_of(key)));
    const auto found = std::ranges::find(percents_, number_of(key));
    return found != percents_.end() ? all["values"][found - percents_.begin()]["value"] : Json();
  }

  [[nodiscard]] Json percentiles(std::vector<double> values) const {
    std::ranges::sort(values);
    Json all = is_keyed_ ? Json::object() : Json::array();
    for (const double percent : percents_) {
      const double value =
          values.empty()
              ? NAN
              : values[std::lround(percent / 100 * static_cast<double>(values.size() - 1))];
      is_keyed_ ? add_member(all, java_text(percent), value)
                : all.push_back({{"key", percent}, {"value", value}});
    }
    return {{"values", all}};
  }

  void add_spreads(std::span<const double> values, double mean, Json& stats) const {
    double squares = values.empty() ? NAN : 0;
    double spread = squares;
    for (const double value : values) {
      squares += value * value;
      spread += (value - mean) * (value - mean);
    }
    stats["sum_of_squares"] = squares;
    Json bounds;
    for (const std::string suffix : {"", "_population", "_sampling"}) {
      const double variance =
          spread / (static_cast<double>(values.size()) - (suffix == "_sampling" ? 1 : 0));
      stats["variance" + suffix] = variance;
      stats["std_deviation" + suffix] = std::sqrt(variance);
      bounds["upper" + suffix] = mean + sigma_ * std::sqrt(variance);
      bounds["lower" + suffix] = mean - sigma_ * std::sqrt(variance);
    }
    stats["std_deviation_bounds"] = bounds;
  }

  [[nodiscard]] Json result(BucketId bucket) const {
    std::vector<double> values;
    for (const BucketId own : source_->shown[bucket]) {
      if (const double value = input_(own).value_or(NAN); !std::isnan(value))
        values.push_back(value);
    }
    if (!percents_.empty()) return percentiles(std::move(values));
    const double sum = std::accumulate(values.begin(), values.end(), 0.0);
    const double mean = sum / static_cast<double>(values.size());
    Json stats = {{"count", values.size()},
                  {"min", values.empty() ? NAN : std::ranges::min(values)},
                  {"max", values.empty() ? NAN : std::ranges::max(values)},
                  {"avg", mean},
                  {"sum", sum}};
    if (type_ == "extended_stats") add_spreads(values, mean, stats);
    if (type_.ends_with("stats")) return stats;
    const auto value = stats[std::string(type_)].get<double>();
    if (type_ == "avg" || type_ == "sum") return {{"value", value}};
    Json keys = Json::array();
    for (const BucketId own : source_->shown[bucket]) {
      if (input_(own) == value) keys.push_back(source_->key_text(own));
    }
    return {{"value", value}, {"keys", keys}};
  }

  std::string_view type_;
  Gaps gaps_;
  double sigma_ = 2;
  std::vector<double> percents_;
  bool is_keyed_ = true;
  Level* source_ = nullptr;
  NumberOf input_;
};

}  // namespace

std::unique_ptr<Aggregation> make_sibling_pipeline(std::string_view type, Options& options,
                                                   Level& parent) {
  return std::make_unique<SiblingPipeline>(type, options, parent);
}

}  // namespace tallystick::elastic
