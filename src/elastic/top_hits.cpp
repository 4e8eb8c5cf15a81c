#include <algorithm>
#include <cmath>
#include "elastic/aggregations.h"
#include "elastic/hits.h"

namespace tallystick::elastic {
namespace {

/// Also top_metrics, which shows only some fields of the same documents.
class TopHits final : public Aggregation {
 public:
  TopHits(Options& options, Level& own_parent, std::size_t from, std::size_t size,
          std::vector<std::string> metrics)
      : Aggregation(own_parent),
        finder_(options, parent.plan.rows),
        from_(from),
        size_(size),
        metrics_(std::move(metrics)) {
    if (from + size > kMostHits) illegal("[from] and [size] may come to at most {}.", kMostHits);
  }

  void compute() override {
    const auto bucket_of = [&](const Batch& batch, std::size_t row) {
      return parent.find(batch, row);
    };
    hits_ = finder_.find(parent.select(), parent.size() > 0 ? from_ + size_ : 0, parent.size(),
                         bucket_of, parent.path.empty() ? name : parent.path + '>' + name);
  }

  void write(BucketId bucket, Reply& out) const override {
    if (!metrics_.empty()) return write_metrics(bucket, out);
    out.next("hits") +=
        fmt::format(R"({{"total":{{"value":{},"relation":"eq"}})", parent.counts[bucket]);
    Hits::write(std::span(hits_[bucket]).subspan(std::min(from_, hits_[bucket].size())),
                finder_.is_sorted(), out);
    out.text += '}';
  }

  [[nodiscard]] NumberOf number(const std::string& key) override {
    const std::string path = key.empty() && metrics_.size() == 1 ? metrics_[0] : key;
    if (std::ranges::count(metrics_, path) == 0) return Aggregation::number(key);
    return [this, path](BucketId bucket) {
      const Json value =
          hits_[bucket].empty() ? Json() : metric_of(parse_json(hits_[bucket][0].text), path);
      return value.is_number() ? value.get<double>() : NAN;
    };
  }

 private:
  static Json metric_of(const Json& hit, const std::string& path) {
    const Json& values = member(member(hit, "fields"), path);
    return values.empty() ? Json() : values[0];
  }

  void write_metrics(BucketId bucket, Reply& out) const {
    Json top = Json::array();
    for (const Hit& one : hits_[bucket]) {
      const Json hit = parse_json(one.text);
      top.push_back({{"sort", member(hit, "sort")}, {"metrics", Json::object()}});
      for (const std::string& path : metrics_) top.back()["metrics"][path] = metric_of(hit, path);
    }
    out.next("top") += dump(top);
  }

  Hits finder_;
  std::size_t from_;
  std::size_t size_;
  std::vector<std::string> metrics_;
  std::vector<std::vector<Hit>> hits_;
};

}  // namespace

std::unique_ptr<Aggregation> make_top_hits(std::string_view type, Options& options, Level& parent) {
  if (type == "top_hits")
    return std::make_unique<TopHits>(options, parent, options.count("from", 0),
                                     options.count("size", 3), std::vector<std::string>());
  std::vector<std::string> metrics;
  for (const Json& one : list_of(options.required("metrics")))
    metrics.push_back(text_of(member(one, "field")));
  if (metrics.empty()) illegal("[top_metrics] needs at least one field.");
  Json sort = Json::array();
  for (const Json& one : list_of(options.required("sort"))) {
    const Json whole = one.is_object() ? one : Json{{text_of(one), "asc"}};
    const auto& [path, given] = only_member(whole, "sort");
    Json how = given.is_object() ? given : Json{{"order", given}};
    // It shows a date that it sorts by as a string.
    if (parent.plan.rows.values(path, {}).spelling.kind == Kind::kDate)
      how.emplace("format", "strict_date_optional_time");
    sort.push_back(Json{{path, how}});
  }
  const Json request = {{"sort", sort}, {"_source", false}, {"fields", metrics}};
  Options own(request, "top_metrics");
  return std::make_unique<TopHits>(own, parent, 0, options.count("size", 1, 1), metrics);
}

}  // namespace tallystick::elastic
