#include "elastic/moving_functions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>
#include "elastic/refusals.h"

namespace tallystick::elastic {
namespace {

using Numbers = std::span<const double>;

double total(Numbers values, Numbers) { return std::accumulate(values.begin(), values.end(), 0.0); }
double mean(Numbers values, Numbers) {
  return values.empty() ? NAN : total(values, {}) / static_cast<double>(values.size());
}

double deviation(Numbers values, Numbers given) {
  double squares = 0;
  for (const double value : values) squares += (value - given[0]) * (value - given[0]);
  return values.empty() ? NAN : std::sqrt(squares / static_cast<double>(values.size()));
}

double linear(Numbers values, Numbers) {
  double sum = 0;
  double weights = 1;  // One more than they add up to, as Elasticsearch has it.
  for (double weight = 1; const double value : values) {
    sum += value * weight;
    weights += weight++;
  }
  return values.empty() ? NAN : sum / weights;
}

double blend(double share, double fresh, double old) { return share * fresh + (1 - share) * old; }

/// Without a second parameter there is no trend.
double smoothed(Numbers values, Numbers given) {
  if (values.empty()) return NAN;
  double level = values[0];
  double trend = 0;
  for (const double value : values.subspan(1)) {
    const double next = blend(given[0], value, level + trend);
    trend = given.size() > 1 ? blend(given[1], next - level, trend) : 0;
    level = next;
  }
  return level;
}

/// The parameters are alpha, beta, gamma, the period, and whether seasons multiply.
double seasonal(Numbers values, Numbers given) {
  if (values.empty()) return NAN;
  if (!(given[3] >= 1) || given[3] * 2 > static_cast<double>(values.size()))
    illegal("holtWinters needs two periods of values, but has {} values.", values.size());
  const auto period = static_cast<std::size_t>(given[3]);
  const bool multiplies = given[4] != 0;
  const auto at = [&](std::size_t i) { return values[i] + (multiplies ? 1e-10 : 0); };
  const auto without = [&](double value, double part) {
    return multiplies ? value / part : value - part;
  };
  double level = 0;
  for (std::size_t i = 0; i < period; ++i) level += at(i);
  level /= static_cast<double>(period);
  std::vector<double> seasons;
  for (std::size_t i = 0; i < period; ++i) seasons.push_back(level == 0 ? 0 : at(i) / level);
  double trend = 0;
  for (std::size_t i = period; i < values.size(); ++i) {
    const double next = blend(given[0], without(at(i), seasons[i - period]), level + trend);
    seasons.push_back(blend(given[2], without(at(i), multiplies ? level + trend : level - trend),
                            seasons[i - period]));
    trend = blend(given[1], next - level, trend);
    level = next;
  }
  const double season = seasons[values.size() - period];
  return multiplies ? (level + trend) * season : level + trend + season;
}

constexpr auto kFunctions = std::to_array<MovingFunction>({
    {"max", 0,
     [](Numbers values, Numbers) -> double {
       return values.empty() ? NAN : std::ranges::max(values);
     }},
    {"min", 0,
     [](Numbers values, Numbers) -> double {
       return values.empty() ? NAN : std::ranges::min(values);
     }},
    {"sum", 0, total},
    {"unweightedAvg", 0, mean},
    {"stdDev", 1, deviation},
    {"linearWeightedAvg", 0, linear},
    {"ewma", 1, smoothed},
    {"holt", 2, smoothed},
    {"holtWinters", 5, seasonal},
});

}  // namespace

const MovingFunction* find_moving_function(std::string_view name) {
  const auto* found = std::ranges::find(kFunctions, name, &MovingFunction::name);
  return found != kFunctions.end() ? found : nullptr;
}

}  // namespace tallystick::elastic
