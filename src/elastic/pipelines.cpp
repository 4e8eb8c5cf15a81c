#include <algorithm>
#include <cmath>
#include <numeric>
#include "elastic/aggregations.h"
#include "elastic/date_math.h"
#include "elastic/gaps.h"
#include "elastic/script.h"

namespace tallystick::elastic {
namespace {

/// It gives one number for some of its parent's buckets.
class Pipeline : public Aggregation {
 public:
  explicit Pipeline(Level& own_parent) : Aggregation(own_parent) { is_pipeline = true; }

  [[nodiscard]] bool is_shown(BucketId bucket) const override {
    return bucket < results_.size() && results_[bucket];
  }
  void write(BucketId bucket, Reply& out) const override {
    write_double(results_[bucket].value_or(NAN), out.next("value"));
  }
  [[nodiscard]] NumberOf number(const std::string& key) override {
    if (!key.empty() && key != "value") return Aggregation::number(key);
    return [this](BucketId bucket) {
      return bucket < results_.size() ? results_[bucket] : std::nullopt;
    };
  }

 protected:
  void require_many(std::string_view type) const {
    if (parent.shape == Level::Shape::kOne)
      illegal("[{}] must be declared inside of a multi-bucket aggregation.", type);
  }

  BudgetVector<std::optional<double>> results_;
};

class SeriesPipeline final : public Pipeline {
 public:
  SeriesPipeline(std::string_view type, Options& options, Level& own_parent)
      : Pipeline(own_parent),
        type_(type),
        gaps_(type == "cumulative_sum" ? Gaps::kZeros : gaps_of(options)) {
    constexpr std::uint64_t kWidest = 100'000;
    if (parent.shape != Level::Shape::kSeries)
      illegal("[{}] must have a histogram, date_histogram or auto_date_histogram as parent.", type);
    paths = names_of(options.required("buckets_path"));
    if (paths.size() != 1) illegal("[{}] needs exactly one [buckets_path].", type);
    if (type == "serial_diff") width_ = options.count("lag", 1, 1);
    if (type == "derivative" && options.has("unit")) {
      const std::string_view unit = calendar_unit(options.text("unit"));
      const TimeBuckets times(
          unit.empty() ? fmt::format("{}ms", duration_of(options.text("unit"))) : unit, "UTC");
      // Months are of their average length.
      unit_ = times.months() > 0 ? 2'629'746'000.0 * times.months()
                                 : static_cast<double>(times.length());
    }
    if (type != "moving_fn") return;
    std::ignore = options.required("window");
    width_ = options.count("window", 1, 1);
    if (width_ > kWidest) illegal("[window] may be at most {}.", kWidest);
    shift_ = static_cast<std::int64_t>(std::clamp(options.number("shift", 0), -1e9, 1e9));
    script_ = compile_script(options.required("script"), {});
  }

  void compute() override {
    results_.resize(parent.size());
    rates_.resize(unit_ > 0 ? parent.size() : 0);
    const NumberOf input = with_gaps(parent, paths[0], gaps_);
    for (const BudgetVector<BucketId>& series : parent.shown) {
      check_cancelled();
      script_ ? slide(series, input) : step_through(series, input);
    }
  }

  void write(BucketId bucket, Reply& out) const override {
    Pipeline::write(bucket, out);
    if (unit_ > 0) write_double(rates_[bucket], out.next("normalized_value"));
  }

  [[nodiscard]] NumberOf number(const std::string& key) override {
    if (key != "normalized_value" || unit_ == 0) return Pipeline::number(key);
    return [this](BucketId bucket) {
      return is_shown(bucket) ? std::optional(rates_[bucket]) : std::nullopt;
    };
  }

 private:
  void step_through(std::span<const BucketId> series, const NumberOf& input) {
    double sum = 0;
    for (std::size_t i = 0; i < series.size(); ++i) {
      const std::optional value = input(series[i]);
      const std::optional earlier = input(series[i - std::min(i, width_)]);
      if (type_ == "cumulative_sum") {
        results_[series[i]] = sum += value.value_or(0);
      } else if (i >= width_ && value && earlier &&
                 (type_ == "derivative" || !std::isnan(*value - *earlier))) {
        results_[series[i]] = *value - *earlier;
        if (unit_ > 0)
          rates_[series[i]] = (*value - *earlier) / ((to_double(parent.keys_of(series[i])[0]) -
                                                      to_double(parent.keys_of(series[i - 1])[0])) /
                                                     unit_);
      }
    }
  }

  void slide(std::span<const BucketId> series, const NumberOf& input) {
    std::vector<double> values;
    std::vector<BucketId> owners;
    for (const BucketId bucket : series) {
      const double value = input(bucket).value_or(NAN);
      if (std::isnan(value)) continue;
      values.push_back(value);
      owners.push_back(bucket);
    }
    const auto place = [&](std::int64_t wanted) {
      return values.begin() + std::clamp<std::int64_t>(wanted + shift_, 0, std::ssize(values));
    };
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      if (i % 64 == 0) check_cancelled();
      results_[owners[i]] = script_({place(i - static_cast<std::int64_t>(width_)), place(i)});
    }
  }

  std::string_view type_;
  Gaps gaps_;
  std::size_t width_ = 1;
  std::int64_t shift_ = 0;
  double unit_ = 0;
  Script script_;
  Buffer<double> rates_;
};

class BucketScript final : public Pipeline {
 public:
  BucketScript(std::string_view type, Options& options, Level& own_parent)
      : Pipeline(own_parent), selects_(type == "bucket_selector"), gaps_(gaps_of(options)) {
    require_many(type);
    const Json& given = options.required("buckets_path");
    std::vector<std::string> variables;
    for (const auto& [key, path] : given.items()) {
      variables.push_back(given.is_object() ? key : "_value" + key);
      paths.push_back(text_of(path));
    }
    if (paths.empty()) illegal("[{}] needs a [buckets_path].", type);
    script_ = compile_script(options.required("script"), variables);
  }

  void compute() override {
    std::vector<NumberOf> inputs;
    for (const std::string& path : paths) inputs.push_back(with_gaps(parent, path, gaps_));
    results_.resize(selects_ ? 0 : parent.size());
    std::vector<double> values(inputs.size());
    for (BudgetVector<BucketId>& series : parent.shown) {
      std::erase_if(series, [&](BucketId bucket) {
        if (bucket % kBatchRows == 0) check_cancelled();
        std::ranges::transform(inputs, values.begin(),
                               [&](const NumberOf& input) { return input(bucket).value_or(NAN); });
        if (selects_) return script_(values) == 0;
        if (gaps_ != Gaps::kSkip ||
            std::ranges::none_of(values, [](double value) { return std::isnan(value); }))
          results_[bucket] = script_(values);
        return false;
      });
    }
  }

 private:
  bool selects_;
  Gaps gaps_;
  Script script_;
};

class BucketSort final : public Pipeline {
 public:
  BucketSort(Options& options, Level& own_parent)
      : Pipeline(own_parent),
        gaps_(gaps_of(options)),
        from_(options.count("from", 0)),
        size_(options.count("size", UINT32_MAX, 1)) {
    require_many("bucket_sort");
    for (const Json& one : list_of(options["sort"])) {
      const Json whole = one.is_object() ? one : Json{{text_of(one), "asc"}};
      for (const auto& [path, how] : members_of(whole, "sort")) {
        const Json own = how.is_object() ? how : Json{{"order", how}};
        Options order(own, "sort");
        paths.push_back(path);
        descends_.push_back(order.choice("order", {"asc", "desc"}) == 1);
        order.finish();
      }
    }
  }

  void compute() override {
    std::vector<NumberOf> inputs;
    for (const std::string& path : paths)
      inputs.push_back(path == "_key" ? NumberOf() : with_gaps(parent, path, gaps_));
    const auto is_gap = [](const NumberOf& input, BucketId bucket) {
      return input && std::isnan(input(bucket).value_or(NAN));
    };
    const auto precedes = [&](BucketId left, BucketId right) {
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (is_gap(inputs[i], left) != is_gap(inputs[i], right)) return is_gap(inputs[i], right);
        const auto order =
            inputs[i] ? compare(inputs[i](left).value_or(NAN), inputs[i](right).value_or(NAN))
                      : std::lexicographical_compare_three_way(
                            parent.keys_of(left).begin(), parent.keys_of(left).end(),
                            parent.keys_of(right).begin(), parent.keys_of(right).end(), compare);
        if (std::is_neq(order)) return std::is_gt(order) == descends_[i];
      }
      return false;
    };
    const auto has_only_gaps = [&](BucketId bucket) {
      return std::ranges::all_of(inputs,
                                 [&](const NumberOf& input) { return is_gap(input, bucket); });
    };
    for (BudgetVector<BucketId>& series : parent.shown) {
      if (!inputs.empty()) std::erase_if(series, has_only_gaps);
      std::ranges::stable_sort(series, precedes);
      series.resize(std::min(series.size(), from_ + size_));
      series.erase(series.begin(),
                   series.begin() + static_cast<std::ptrdiff_t>(std::min(series.size(), from_)));
    }
  }

 private:
  Gaps gaps_;
  std::size_t from_;
  std::size_t size_;
  std::vector<bool> descends_;
};

}  // namespace

std::unique_ptr<Aggregation> make_series_pipeline(std::string_view type, Options& options,
                                                  Level& parent) {
  return std::make_unique<SeriesPipeline>(type, options, parent);
}

std::unique_ptr<Aggregation> make_bucket_script(std::string_view type, Options& options,
                                                Level& parent) {
  return std::make_unique<BucketScript>(type, options, parent);
}

std::unique_ptr<Aggregation> make_bucket_sort(std::string_view, Options& options, Level& parent) {
  return std::make_unique<BucketSort>(options, parent);
}

}  // namespace tallystick::elastic
