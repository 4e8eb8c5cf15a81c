#include <algorithm>
#include <array>
#include <cmath>
#include "elastic/buckets.h"
#include "elastic/date_math.h"

namespace tallystick::elastic {
namespace {

void sort_by_key(Level& level) {
  for (BudgetVector<BucketId>& kept : level.shown)
    std::ranges::sort(kept, [&](BucketId left, BucketId right) {
      return std::is_lt(compare(level.keys_of(left)[0], level.keys_of(right)[0]));
    });
}

/// Adds empty buckets to some that are sorted, so that there is one for each key from `first` to
/// `last`.
void fill(Level& level, BudgetVector<BucketId>& kept, Value first, const Value& last,
          const std::function<Value(const Value&)>& after) {
  BudgetVector<BucketId> all;
  for (auto next = kept.begin(); next != kept.end() || std::is_lteq(compare(first, last));
       first = after(level.keys_of(all.back())[0])) {
    const bool is_there =
        next != kept.end() && std::is_gteq(compare(first, level.keys_of(*next)[0]));
    all.push_back(is_there ? *next++ : level.add({&first, 1}));
  }
  kept = std::move(all);
}

class Histogram final : public Buckets {
 public:
  Histogram(bool of_dates, Options& options, Level& own_parent)
      : Buckets(own_parent),
        steps_(options, level.plan.rows, of_dates),
        least_(options.count("min_doc_count", 0)),
        extended_(steps_.read_bounds(options["extended_bounds"], level.plan.rows.now())),
        hard_(steps_.read_bounds(options["hard_bounds"], level.plan.rows.now())) {
    is_keyed_ = options.flag("keyed");
    order_.read(options["order"]);
    add_key(level, steps_.keys, steps_.spelling);
    level.shape = Level::Shape::kSeries;
    if (steps_.times) level.times = &*steps_.times;
    if (to_double(extended_.first) < to_double(hard_.first) ||
        to_double(extended_.second) > to_double(hard_.second))
      illegal("Extended bounds have to be inside hard bounds.");
  }

 private:
  /// The first and the last key of a parent. Either is NULL if it has no buckets.
  [[nodiscard]] std::pair<Value, Value> span_of(const BudgetVector<BucketId>& kept) {
    auto [first, last] = extended_;
    if (!is_null(first)) first = steps_.start_of(first);
    if (!kept.empty() && !(to_double(first) < to_double(level.keys_of(kept[0])[0])))
      first = level.keys_of(kept[0])[0];
    if (!kept.empty() && !(to_double(last) > to_double(level.keys_of(kept.back())[0])))
      last = level.keys_of(kept.back())[0];
    return {first, last};
  }

  bool gather() override {
    order_.bind(level);
    level.scan(
        [&](const Level::Group& group) {
          const double key = to_double(group.key(0));
          const double end = to_double(hard_.second);
          if (!std::isfinite(key) || group.count < least_ || key < to_double(hard_.first) ||
              (steps_.times ? key >= end : key > end))
            return;
          level.load(level.shown[group.parent].emplace_back(level.add()), group);
        },
        [&](sql::Select& select) { order_.outline(level, select); });
    sort_by_key(level);
    if (least_ > 0) return least_ > 1;
    double wanted = 0;
    for (const BudgetVector<BucketId>& kept : level.shown) {
      const auto [first, last] = span_of(kept);
      if (!is_null(first) && !is_null(last))
        wanted += (to_double(last) - to_double(first)) / steps_.length() -
                  static_cast<double>(kept.size());
    }
    level.plan.require_room(wanted);
    for (BudgetVector<BucketId>& kept : level.shown) {
      const auto [first, last] = span_of(kept);
      if (!is_null(first) && !is_null(last))
        fill(level, kept, first, last, [&](const Value& key) { return steps_.after(key); });
    }
    return false;
  }

  void settle() override {
    if (order_.rules.empty()) return;
    for (BudgetVector<BucketId>& kept : level.shown)
      std::ranges::sort(
          kept, [&](BucketId left, BucketId right) { return order_.precedes(level, left, right); });
  }

  Steps steps_;
  std::uint64_t least_;
  std::pair<Value, Value> extended_;
  std::pair<Value, Value> hard_;
  BucketOrder order_;
};

struct Scale {
  std::string_view unit;
  std::string_view letter;
  std::array<std::size_t, 6> multiples;
};

constexpr auto kScales = std::to_array<Scale>({{"second", "s", {1, 5, 10, 30}},
                                               {"minute", "m", {1, 5, 10, 30}},
                                               {"hour", "h", {1, 3, 12}},
                                               {"day", "d", {1, 7}},
                                               {"month", "M", {1, 3}},
                                               {"year", "y", {1, 5, 10, 20, 50, 100}}});

/// One interval serves all buckets of its parent, so that they can be compared.
class AutoHistogram final : public Buckets {
 public:
  AutoHistogram(Options& options, Level& own_parent)
      : Buckets(own_parent),
        dates_(numbers_in(options, level.plan.rows, Kind::kDate)),
        wanted_(options.count("buckets", 10, 1)),
        scale_(options.choice("minimum_interval",
                              {"second", "minute", "hour", "day", "month", "year"})) {
    constexpr std::size_t kMostWanted = 10'000;
    if (dates_.spelling.kind != Kind::kDate)
      illegal("[auto_date_histogram] needs a field of dates.");
    if (wanted_ > kMostWanted) illegal("[buckets] may be at most {}.", kMostWanted);
    dates_.spelling.read_options(options, true);
    level.shape = Level::Shape::kSeries;
  }

  void write(BucketId outer, Reply& out) const override {
    Buckets::write(outer, out);
    out.next("interval") += fmt::format("\"{}{}\"", multiple_, kScales[scale_].letter);
  }

 private:
  /// The starts of buckets.
  std::vector<std::int64_t> choose(std::int64_t least, std::int64_t greatest) {
    for (std::vector<std::int64_t> starts;; ++scale_, starts.clear()) {
      const auto& [unit, letter, multiples] = kScales[scale_];
      const std::size_t most =
          &unit == &kScales.back().unit ? SIZE_MAX : wanted_ * std::ranges::max(multiples);
      TimeBuckets times(unit, dates_.spelling.zone());
      for (std::int64_t start = times.start_of(least); start <= greatest && starts.size() <= most;
           start = times.after(start))
        starts.push_back(start);
      if (starts.size() > most) continue;
      multiple_ = *std::find_if(multiples.begin(), multiples.end() - 1,
                                [&](std::size_t one) { return one * wanted_ >= starts.size(); });
      std::erase_if(starts, [&, place = std::size_t{0}](std::int64_t) mutable {
        return place++ % multiple_ != 0;
      });
      return starts;
    }
  }

  bool gather() override {
    sql::Select select = parent.select();
    const Term all = dates_.is_array ? dates_.term : call("toNullable", {dates_.term});
    select.columns = {call(dates_.is_array ? "minArray" : "min", {all}),
                      call(dates_.is_array ? "maxArray" : "max", {all}), call("count")};
    select.where = all_of({select.where.value_or(truth(true)), dates_.exists()});
    std::vector<std::int64_t> starts = {0};
    level.plan.rows.run(level.plan.rows.over_all(select), [&](const Batch& batch) {
      if (batch.columns[2].as<std::uint64_t>()[0] > 0)
        starts =
            choose(batch.columns[0].as<std::int64_t>()[0], batch.columns[1].as<std::int64_t>()[0]);
    });
    Terms listed;
    for (const std::int64_t start : starts) listed.push_back(literal(start));
    const Term list = cast(call("array", std::move(listed)), DataType::array(TypeId::kInt64));
    add_key(level,
            dates_.changed([&](Term time) { return call("roundDown", {std::move(time), list}); }),
            dates_.spelling);
    level.scan([&](const Level::Group& group) {
      if (!group.lacks(0)) level.load(level.shown[group.parent].emplace_back(level.add()), group);
    });
    sort_by_key(level);
    const auto after = [&](const Value& key) -> Value {
      const auto next = std::ranges::upper_bound(starts, std::get<std::int64_t>(key));
      return next != starts.end() ? *next : INT64_MAX;
    };
    for (BudgetVector<BucketId>& kept : level.shown) {
      if (!kept.empty())
        fill(level, kept, level.keys_of(kept[0])[0], Value(level.keys_of(kept.back())[0]), after);
    }
    return false;
  }

  Values dates_;
  std::size_t wanted_;
  std::size_t scale_;
  std::size_t multiple_ = 1;
};

}  // namespace

std::unique_ptr<Aggregation> make_histogram(std::string_view type, Options& options,
                                            Level& parent) {
  return std::make_unique<Histogram>(type == "date_histogram", options, parent);
}

std::unique_ptr<Aggregation> make_auto_histogram(std::string_view, Options& options,
                                                 Level& parent) {
  return std::make_unique<AutoHistogram>(options, parent);
}

}  // namespace tallystick::elastic
