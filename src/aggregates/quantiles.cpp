#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include "aggregates/distribution.h"
#include "aggregates/simple_states.h"
#include "column/decimal.h"

namespace tallystick {
namespace {

using Buckets = std::span<const Distribution::Bucket>;

/// What is kept of the values.
enum class Keeping : std::uint8_t { kExact, kSketch, kTiming };

/// Which of n sorted values a level stands for.
enum class Rule : std::uint8_t {
  kFloor,      ///< The one at floor(level * n), counted from 0.
  kLowMedian,  ///< The same, but of two in the middle the lower.
  kCeiling,    ///< The first that brings the weight to level * n.
  kInclusive,  ///< Between the two around level * (n - 1).
  kExclusive,  ///< Between the two around level * (n + 1) - 1.
};

/// Gathers the values of an argument, with weights if there is a second. NaN is left out.
struct Gathering {
  using State = Distribution;

  void take(std::span<const Vector> arguments) {
    const Vector& values = arguments[0];
    keys.resize(values.size);
    is_kept.resize(values.size);
    dispatch_number(values.physical, [&]<typename T>() {
      for (std::size_t row = 0; row < values.size; ++row) {
        const T value = values.as<T>()[row] + T{0};
        const auto real = static_cast<double>(value);
        is_kept[row] = keeping == Keeping::kTiming ? real >= 0 : !std::isnan(real);
        keys[row] =
            keeping == Keeping::kExact
                ? to_order_key(value)
                : to_order_key(keeping == Keeping::kSketch ? real
                                                           : std::trunc(std::min(real, 30'000.0)));
      }
    });
    weights.clear();
    if (arguments.size() > 1) to_weights(arguments[1], weights);
  }

  void add(State& state, std::size_t row) const {
    if (is_kept[row] == 0) return;
    weights.empty() ? state.add(keys[row], is_sketch())
                    : state.add({keys[row], keys[row], weights[row]}, is_sketch());
  }

  void write(State& state, StateWriter& out) const { state.write(out, is_sketch()); }
  void read(State& state, StateReader& in) const { state.read(in, is_sketch()); }
  [[nodiscard]] bool is_sketch() const { return keeping == Keeping::kSketch; }

  Keeping keeping;
  Buffer<std::int64_t> keys;
  Buffer<std::uint8_t> is_kept;
  Buffer<std::uint64_t> weights;
};

/// Finds values by their rank.
class Ranking {
 public:
  explicit Ranking(Buckets buckets) : buckets_(buckets) {
    std::uint64_t total = 0;
    for (const Distribution::Bucket& bucket : buckets) {
      if (__builtin_add_overflow(total, bucket.weight, &total))
        fail(ErrorCode::kOutOfRange, "The total weight does not fit UInt64.");
      ends_.push_back(total);
    }
  }

  [[nodiscard]] double size() const { return static_cast<double>(ends_.back()); }

  /// The values of a bucket are taken to be evenly spread.
  [[nodiscard]] std::int64_t key_at(double place) const {
    const std::uint64_t rank =
        place >= size()
            ? ends_.back() - 1
            : std::min(static_cast<std::uint64_t>(std::max(place, 0.0)), ends_.back() - 1);
    const std::size_t at = std::ranges::upper_bound(ends_, rank) - ends_.begin();
    const auto [least, greatest, weight] = buckets_[at];
    if (weight == 1) return least;
    return least + static_cast<std::int64_t>(Int128{greatest - least} *
                                             (rank - (ends_[at] - weight)) / (weight - 1));
  }

 private:
  Buckets buckets_;
  BudgetVector<std::uint64_t> ends_;
};

class Quantiles : public Gathering {
 public:
  Quantiles(Keeping what, Rule rule, std::vector<double> levels, const DataType& argument,
            DataType result)
      : Gathering{what},
        rule_(rule),
        levels_(std::move(levels)),
        kept_(what == Keeping::kExact ? argument.physical() : Physical::kFloat64),
        result_(std::move(result)) {}

  void finish(State& state, Column& out) const {
    const Buckets buckets = state.settle(is_sketch());
    const Ranking ranking(buckets);
    Column elements(result_.is_array() ? result_.parts[0].physical() : out.physical());
    Column& target = result_.is_array() ? elements : out;
    const bool has_nan =
        target.physical() >= Physical::kFloat32 &&
        !(result_.is_array() && keeping == Keeping::kExact && rule_ <= Rule::kLowMedian);
    for (const double level : levels_)
      push_real(!buckets.empty() ? at(level, ranking) : (has_nan ? NAN : 0), target);
    if (result_.is_array()) push_array(result_.parts[0], elements, out);
  }

 private:
  [[nodiscard]] long double at(double level, const Ranking& ranking) const {
    const auto value_at = [&](double place) {
      return order_key_to_real(ranking.key_at(place), kept_);
    };
    const double size = ranking.size();
    if (rule_ == Rule::kCeiling || (rule_ == Rule::kLowMedian && level == 0.5))
      return value_at(std::ceil(level * size) - 1);
    if (rule_ <= Rule::kLowMedian) return value_at(level * size);
    const double place =
        rule_ == Rule::kInclusive ? level * (size - 1) : std::max(level * (size + 1) - 1, 0.0);
    const double fraction = place - std::floor(place);
    const long double low = value_at(place);
    const long double high = value_at(std::floor(place) + 1);
    return fraction == 0 || low == high ? low : low * (1 - fraction) + high * fraction;
  }

  Rule rule_;
  std::vector<double> levels_;
  Physical kept_;
  DataType result_;
};

/// Joins the neighbouring bins that are nearest for their weight, until few enough are left.
class Histogram : public Gathering {
 public:
  Histogram(std::size_t most_bins, DataType bin_type)
      : Gathering{Keeping::kSketch}, most_bins_(most_bins), bin_type_(std::move(bin_type)) {}

  void finish(State& state, Column& out) const {
    const Buckets buckets = state.settle(true);
    const std::vector<Bin> bins = joined(buckets);
    std::array<Column, 3> fields = {Column(Physical::kFloat64), Column(Physical::kFloat64),
                                    Column(Physical::kFloat64)};
    Bytes array;
    for (std::size_t i = 0; i < bins.size(); ++i) {
      const Bin& before = bins[i - (i > 0 ? 1 : 0)];
      const Bin& after = bins[std::min(i + 1, bins.size() - 1)];
      fields[0].push(i == 0 ? from_order_key<double>(buckets.front().least)
                            : std::midpoint(before.mean, bins[i].mean));
      fields[1].push(&after == &bins[i] ? from_order_key<double>(buckets.back().greatest)
                                        : std::midpoint(bins[i].mean, after.mean));
      // As in ClickHouse, a bin's height is smoothed with its neighbours'.
      fields[2].push((before.weight + 6 * bins[i].weight + after.weight) / 8);
      array += kOneMore;
      for (std::size_t k = 0; k < fields.size(); ++k)
        encode_value(bin_type_.parts[k], fields[k].view(), i, array);
    }
    out.push(std::string_view(array += kNoMore));
  }

 private:
  struct Bin {
    double mean;
    double weight;
    std::size_t before;
    std::size_t after;
  };

  [[nodiscard]] std::vector<Bin> joined(Buckets buckets) const {
    std::vector<Bin> bins;
    for (const auto& [least, greatest, weight] : buckets) {
      const double mean =
          std::midpoint(from_order_key<double>(least), from_order_key<double>(greatest));
      if (!std::isfinite(mean))
        fail(ErrorCode::kIncorrectData, "A histogram cannot hold an infinite value.");
      bins.push_back({mean, static_cast<double>(weight), bins.size() - 1, bins.size() + 1});
    }
    // The cost of joining a bin with the next.
    const auto cost = [&](std::size_t i) {
      const Bin& next = bins[bins[i].after];
      return std::pair((bins[i].weight + next.weight) * (next.mean - bins[i].mean), i);
    };
    const auto has_next = [&](std::size_t i) {
      return i < bins.size() && bins[i].after < bins.size();
    };
    std::set<std::pair<double, std::size_t>> costs;
    for (std::size_t i = 0; has_next(i); ++i) costs.insert(cost(i));
    while (costs.size() >= most_bins_) {
      const std::size_t at = costs.begin()->second;
      Bin& bin = bins[at];
      Bin& next = bins[bin.after];
      for (const std::size_t i : {bin.before, at, bin.after}) {
        if (has_next(i)) costs.erase(cost(i));
      }
      bin.weight += next.weight;
      bin.mean = std::lerp(bin.mean, next.mean, std::exchange(next.weight, 0) / bin.weight);
      bin.after = next.after;
      if (has_next(at)) bins[bin.after].before = at;
      for (const std::size_t i : {bin.before, at}) {
        if (has_next(i)) costs.insert(cost(i));
      }
    }
    std::erase_if(bins, [](const Bin& bin) { return bin.weight == 0; });
    return bins;
  }

  std::size_t most_bins_;
  DataType bin_type_;
};

std::vector<double> levels_of(const AggregateCall& call, bool is_plural, Rule rule) {
  if (call.parameters.empty() && !is_plural) return {0.5};
  std::vector<double> levels;
  for (std::size_t i = 0; i < std::max<std::size_t>(call.parameters.size(), 1); ++i) {
    double level = -1;
    if (i < call.parameters.size()) {
      if (const auto* real = std::get_if<double>(&call.parameters[i])) level = *real;
      if (const auto* natural = std::get_if<std::uint64_t>(&call.parameters[i]))
        level = static_cast<double>(*natural);
    }
    if (rule == Rule::kExclusive && !(level > 0 && level < 1))
      call.refuse_parameter(i, "a level above 0 and below 1");
    if (!(level >= 0 && level <= 1)) call.refuse_parameter(i, "a level from 0 to 1");
    levels.push_back(level);
  }
  return levels;
}

template <Keeping kKeeping, Rule kRule, bool kIsPlural>
Aggregate bind_quantile(const AggregateCall& call) {
  const DataType& type = call.arguments[0];
  const bool keeps_type = kKeeping == Keeping::kExact
                              ? kRule < Rule::kInclusive
                              : kKeeping == Keeping::kSketch && !type.is_number();
  call.require(0,
               type.is_number() || type.is_temporal() ||
                   (type.is_decimal() && keeps_type && !type.is_encoded()),
               keeps_type ? "a number of at most 18 digits, a date or a time"
                          : "an integer, float, date or time");
  if (call.arguments.size() > 1)
    call.require(1, call.arguments[1].is_integer(), "a whole number as the weight");
  DataType result =
      keeps_type ? type : (kRule >= Rule::kInclusive ? TypeId::kFloat64 : TypeId::kFloat32);
  if (kIsPlural) result = DataType::array(result);
  constexpr std::array kKinds = {"quantileExact", "quantile", "quantileTiming"};
  return of_kind(kKinds[static_cast<int>(kKeeping)],
                 simple_aggregate<Quantiles>(result, kKeeping, kRule,
                                             levels_of(call, kIsPlural, kRule), type, result));
}

Aggregate bind_histogram(const AggregateCall& call) {
  call.require(0, call.arguments[0].is_number(), "an integer or a float");
  const DataType bin = DataType::tuple(std::vector<DataType>(3, TypeId::kFloat64));
  return of_kind("quantile", simple_aggregate<Histogram>(DataType::array(bin),
                                                         call.count_parameter(0, 1, 250), bin));
}

template <Keeping kKeeping, Rule kRule>
constexpr AggregateDefinition one(std::string_view names, std::size_t arguments,
                                  std::string_view description) {
  return {names, arguments, arguments, 1, bind_quantile<kKeeping, kRule, false>, description};
}

template <Keeping kKeeping, Rule kRule>
constexpr AggregateDefinition several(std::string_view names, std::size_t arguments) {
  return {names,
          arguments,
          arguments,
          kAnyNumber,
          bind_quantile<kKeeping, kRule, true>,
          "The same for several levels, as an array."};
}

using enum Keeping;
using enum Rule;

constexpr auto kDefinitions = std::to_array<AggregateDefinition>({
    one<kSketch, kInclusive>("quantile median", 1,
                             "quantile[(level)](x), by a sketch, between the two nearest values. "
                             "The level is 0.5 unless given."),
    several<kSketch, kInclusive>("quantiles", 1),
    one<kExact, kFloor>("quantileExact medianExact", 1,
                        "Of n sorted values, the one at floor(level * n), counted from 0."),
    several<kExact, kFloor>("quantilesExact", 1),
    one<kExact, kLowMedian>("quantileExactLow medianExactLow", 1,
                            "As quantileExact, but the lower of two medians."),
    several<kExact, kLowMedian>("quantilesExactLow", 1),
    one<kExact, kFloor>("quantileExactHigh medianExactHigh", 1,
                        "As quantileExact, which gives the higher of two medians."),
    several<kExact, kFloor>("quantilesExactHigh", 1),
    one<kExact, kInclusive>("quantileExactInclusive", 1, "As a spreadsheet's PERCENTILE.INC."),
    several<kExact, kInclusive>("quantilesExactInclusive", 1),
    one<kExact, kExclusive>("quantileExactExclusive", 1, "As a spreadsheet's PERCENTILE.EXC."),
    several<kExact, kExclusive>("quantilesExactExclusive", 1),
    one<kExact, kCeiling>("quantileExactWeighted medianExactWeighted", 2,
                          "(x, weight): the first value that brings the weight to the level."),
    several<kExact, kCeiling>("quantilesExactWeighted", 2),
    one<kTiming, kFloor>("quantileTiming medianTiming", 1,
                         "As quantileExact, of whole milliseconds. Negative ones are left out, and "
                         "any above 30,000 count as that."),
    several<kTiming, kFloor>("quantilesTiming", 1),
    one<kTiming, kCeiling>(
        "quantileTimingWeighted medianTimingWeighted", 2,
        "(x, weight): as quantileExactWeighted, of the values that quantileTiming takes."),
    several<kTiming, kCeiling>("quantilesTimingWeighted", 2),
    one<kSketch, kCeiling>(
        "quantileTDigest medianTDigest", 1,
        "By the sketch of quantile, the first value that brings the count to the level."),
    several<kSketch, kCeiling>("quantilesTDigest", 1),
    one<kSketch, kCeiling>("quantileTDigestWeighted medianTDigestWeighted", 2,
                           "(x, weight): as quantileTDigest, with each value that many times."),
    several<kSketch, kCeiling>("quantilesTDigestWeighted", 2),
    {"histogram", 1, 1, 1, bind_histogram,
     "histogram(n)(x): up to n bins of (from, to, height) that follow the data, by the sketch of "
     "quantile."},
});

}  // namespace

AggregateFamily quantile_aggregates() { return {"Quantiles", kDefinitions}; }

}  // namespace tallystick
