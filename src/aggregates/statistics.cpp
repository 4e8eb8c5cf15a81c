#include <algorithm>
#include <array>
#include <cmath>

#include "aggregates/simple_states.h"

namespace tallystick {
namespace {

using Real = long double;

/// The sums of the powers of x - origin, up to kOrder. The origin starts at the first value, and
/// moves to the mean whenever the count has doubled, so the powers stay small however far from
/// zero the values lie.
template <std::size_t kOrder>
struct Moments {
  void add(Real x) {
    if (sums[0] == 0) origin = x;
    Real power = 1;
    for (Real& sum : sums) sum += std::exchange(power, power * (x - origin));
  }

  [[nodiscard]] bool is_due() const { return sums[0] >= centre_at; }

  /// Moves the origin to the mean, and returns by how much that made it less.
  Real centre() {
    const Real distance = origin - (origin + sums[1] / sums[0]);
    *this = moved(distance);
    centre_at = 2 * static_cast<double>(sums[0]);
    return distance;
  }

  /// The same values about an origin that is less by `distance`.
  [[nodiscard]] Moments moved(Real distance) const {
    Moments result{origin - distance, sums};
    for (std::size_t step = 0; step < kOrder; ++step) {
      for (std::size_t k = kOrder; k > step; --k) result.sums[k] += distance * result.sums[k - 1];
    }
    return result;
  }

  /// The mean of the kth power of the distance from the mean.
  [[nodiscard]] Real central(std::size_t k) const {
    const Real moment = moved(-sums[1] / sums[0]).sums[k] / sums[0];
    return k % 2 == 0 && moment < 0 ? 0 : moment;
  }

  void merge(const Moments& other) {
    if (sums[0] == 0) origin = other.origin;
    const Moments same = other.moved(other.origin - origin);
    for (std::size_t k = 0; k <= kOrder && other.sums[0] != 0; ++k) sums[k] += same.sums[k];
  }

  void write(StateWriter& out) const {
    out.real(origin);
    for (const Real sum : sums) out.real(sum);
  }

  static Moments read(StateReader& in) {
    Moments moments{in.real()};
    for (Real& sum : moments.sums) sum = in.real();
    return moments;
  }

  Real origin = 0;
  std::array<Real, kOrder + 1> sums{};
  double centre_at = 64;
};

/// Turns a moment of the population into that of a sample of n.
Real of_sample(Real moment, Real n) { return n < 2 ? NAN : moment * n / (n - 1); }

template <std::size_t kOrder>
struct OneVariable {
  using State = Moments<kOrder>;

  void take(std::span<const Vector> arguments) { to_reals(arguments[0], type, values); }
  void add(State& state, std::size_t row) const {
    state.add(values[row]);
    if (state.is_due()) state.centre();
  }
  static void write(const State& state, StateWriter& out) { state.write(out); }
  static void read(State& state, StateReader& in) {
    State other = State::read(in);
    if (other.sums[0] > state.sums[0]) std::swap(state, other);
    state.merge(other);
    if (state.is_due()) state.centre();
  }

  void finish(const State& state, Column& out) const {
    const Real variance = is_sample ? of_sample(state.central(2), state.sums[0]) : state.central(2);
    push_real(kOrder > 2
                  ? (variance > 0 ? state.central(kOrder) / std::pow(variance, kOrder / 2.0L) : NAN)
                  : (takes_root ? std::sqrt(variance) : variance),
              out);
  }

  DataType type;
  bool is_sample;
  bool takes_root;
  Buffer<Real> values;
};

enum class Measure : std::uint8_t { kCovariance, kSampleCovariance, kCorrelation, kRegression };

struct TwoVariables {
  struct State {
    /// The products about origins that are less by these distances.
    [[nodiscard]] Real moved_products(Real dx, Real dy) const {
      return products + dx * y.sums[1] + dy * x.sums[1] + dx * dy * x.sums[0];
    }

    void centre_when_due() {
      if (!x.is_due()) return;
      const State before = *this;
      products = before.moved_products(x.centre(), y.centre());
    }

    Moments<2> x;
    Moments<2> y;
    Real products = 0;
  };

  void take(std::span<const Vector> arguments) {
    to_reals(arguments[0], types[0], xs);
    to_reals(arguments[1], types[1], ys);
  }

  void add(State& state, std::size_t row) const {
    state.x.add(xs[row]);
    state.y.add(ys[row]);
    state.products += (xs[row] - state.x.origin) * (ys[row] - state.y.origin);
    state.centre_when_due();
  }

  static void write(const State& state, StateWriter& out) {
    state.x.write(out);
    state.y.write(out);
    out.real(state.products);
  }

  static void read(State& state, StateReader& in) {
    State other{Moments<2>::read(in), Moments<2>::read(in), in.real()};
    if (other.x.sums[0] > state.x.sums[0]) std::swap(state, other);
    if (other.x.sums[0] == 0) return;
    state.x.merge(other.x);
    state.y.merge(other.y);
    state.products +=
        other.moved_products(other.x.origin - state.x.origin, other.y.origin - state.y.origin);
    state.centre_when_due();
  }

  void finish(const State& state, Column& out) const {
    const auto& [x, y, products] = state;
    const Real n = x.sums[0];
    const Real covariance = (products - x.sums[1] * y.sums[1] / n) / n;
    if (measure == Measure::kRegression) {
      const Real slope = x.central(2) > 0 ? covariance / x.central(2) : NAN;
      const std::array line = {
          static_cast<double>(slope),
          static_cast<double>(y.origin + y.sums[1] / n - slope * (x.origin + x.sums[1] / n))};
      Bytes pair;
      for (std::size_t i = 0; i < 2; ++i)
        encode_value(TypeId::kFloat64, {Physical::kFloat64, 2, line.data()}, i, pair);
      out.push(std::string_view(pair));
    } else if (measure == Measure::kCorrelation) {
      const Real spread = std::sqrt(x.central(2) * y.central(2));
      push_real(spread > 0 ? covariance / spread : NAN, out);
    } else {
      push_real(measure == Measure::kCovariance ? covariance : of_sample(covariance, n), out);
    }
  }

  std::vector<DataType> types;
  Measure measure;
  Buffer<Real> xs;
  Buffer<Real> ys;
};

/// Keeps what each addition rounds away (Neumaier), so that large terms may cancel.
struct CarefulSum {
  void add(Real term) {
    const Real before = std::exchange(rounded, rounded + term);
    if (!std::isfinite(rounded)) return;
    lost += std::abs(before) >= std::abs(term) ? before - rounded + term : term - rounded + before;
  }
  void write(StateWriter& out) const {
    out.real(rounded);
    out.real(lost);
  }
  void read(StateReader& in) {
    add(in.real());
    lost += in.real();
  }
  [[nodiscard]] Real value() const { return rounded + lost; }

  Real rounded = 0;
  Real lost = 0;
};

struct WeightedMean {
  struct State {
    CarefulSum total;
    CarefulSum weight;
  };

  void take(std::span<const Vector> arguments) {
    to_reals(arguments[0], types[0], values);
    to_reals(arguments[1], types[1], weights);
  }
  void add(State& state, std::size_t row) const {
    state.total.add(values[row] * weights[row]);
    state.weight.add(weights[row]);
  }
  static void write(const State& state, StateWriter& out) {
    state.total.write(out);
    state.weight.write(out);
  }
  static void read(State& state, StateReader& in) {
    state.total.read(in);
    state.weight.read(in);
  }
  static void finish(const State& state, Column& out) {
    push_real(state.total.value() / state.weight.value(), out);
  }

  std::vector<DataType> types;
  Buffer<Real> values;
  Buffer<Real> weights;
};

/// Checks the arguments. As in ClickHouse, Float32 stays Float32, except in the -Stable forms.
DataType result_of(const AggregateCall& call) {
  bool is_narrow = !call.name.ends_with("Stable");
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    call.require_number(i);
    is_narrow = is_narrow && call.arguments[i].id == TypeId::kFloat32;
  }
  return is_narrow ? TypeId::kFloat32 : TypeId::kFloat64;
}

template <std::size_t kOrder, bool kIsSample, bool kTakesRoot = false>
Aggregate bind_moment(const AggregateCall& call) {
  constexpr std::array kKinds = {"varPop", "skewPop", "kurtPop"};
  return of_kind(kKinds[kOrder - 2],
                 simple_aggregate<OneVariable<kOrder>>(result_of(call), call.arguments[0],
                                                       kIsSample, kTakesRoot));
}

template <Measure kMeasure>
Aggregate bind_pair(const AggregateCall& call) {
  DataType result = result_of(call);
  if (kMeasure == Measure::kRegression)
    result = DataType::tuple({TypeId::kFloat64, TypeId::kFloat64}, {"k", "b"});
  return of_kind("covarPop", simple_aggregate<TwoVariables>(result, call.arguments, kMeasure));
}

Aggregate bind_weighted_mean(const AggregateCall& call) {
  call.require_number(0);
  call.require_number(1);
  return simple_aggregate<WeightedMean>(TypeId::kFloat64, call.arguments);
}

constexpr std::string_view kStable = "The same, which is as stable.";

constexpr auto kDefinitions = std::to_array<AggregateDefinition>({
    {"avgWeighted", 2, 2, 0, bind_weighted_mean, "avgWeighted(x, weight)"},
    {"varPop var_pop", 1, 1, 0, bind_moment<2, false>, "The variance of a population."},
    {"varPopStable", 1, 1, 0, bind_moment<2, false>, kStable},
    {"varSamp var_samp", 1, 1, 0, bind_moment<2, true>, "The variance of a sample."},
    {"varSampStable", 1, 1, 0, bind_moment<2, true>, kStable},
    {"stddevPop stddev_pop std", 1, 1, 0, bind_moment<2, false, true>, "The root of varPop."},
    {"stddevPopStable", 1, 1, 0, bind_moment<2, false, true>, kStable},
    {"stddevSamp stddev_samp stddev", 1, 1, 0, bind_moment<2, true, true>, "The root of varSamp."},
    {"stddevSampStable", 1, 1, 0, bind_moment<2, true, true>, kStable},
    {"skewPop", 1, 1, 0, bind_moment<3, false>, "The third central moment over varPop^1.5."},
    {"skewSamp", 1, 1, 0, bind_moment<3, true>, "The third central moment over varSamp^1.5."},
    {"kurtPop", 1, 1, 0, bind_moment<4, false>, "The fourth central moment over varPop^2."},
    {"kurtSamp", 1, 1, 0, bind_moment<4, true>, "The fourth central moment over varSamp^2."},
    {"covarPop covar_pop", 2, 2, 0, bind_pair<Measure::kCovariance>,
     "The covariance of a population."},
    {"covarPopStable", 2, 2, 0, bind_pair<Measure::kCovariance>, kStable},
    {"covarSamp covar_samp", 2, 2, 0, bind_pair<Measure::kSampleCovariance>,
     "The covariance of a sample."},
    {"covarSampStable", 2, 2, 0, bind_pair<Measure::kSampleCovariance>, kStable},
    {"corr", 2, 2, 0, bind_pair<Measure::kCorrelation>, "Pearson's correlation."},
    {"corrStable", 2, 2, 0, bind_pair<Measure::kCorrelation>, kStable},
    {"simpleLinearRegression", 2, 2, 0, bind_pair<Measure::kRegression>,
     "(k, b) of the line y = k * x + b of least squares."},
});

}  // namespace

AggregateFamily statistic_aggregates() { return {"Statistics", kDefinitions}; }

}  // namespace tallystick
