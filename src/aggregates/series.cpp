#include <array>
#include <cmath>

#include "aggregates/event_log.h"

namespace tallystick {
namespace {

using Real = long double;

/// Keeps both arguments of each row that has no NaN.
struct Pairs : EventLog {
  explicit Pairs(const std::vector<DataType>& types)
      : firsts(types[0].physical()), seconds(types[1].physical()) {}

  void take(std::span<const Vector> arguments) {
    to_order_keys(arguments[0], first_keys);
    to_order_keys(arguments[1], second_keys);
  }

  void add(State& events, std::size_t row) const {
    const Event event{first_keys[row], second_keys[row]};
    if (!std::isnan(first(event)) && !std::isnan(second(event))) events.push_back(event);
  }

  [[nodiscard]] Real first(const Event& event) const {
    return order_key_to_real(event.time, firsts);
  }
  [[nodiscard]] Real second(const Event& event) const {
    return order_key_to_real(event.what, seconds);
  }

  Physical firsts;
  Physical seconds;
  Buffer<std::int64_t> first_keys;
  Buffer<std::int64_t> second_keys;
};

struct CoveredLength : Pairs {
  using Pairs::Pairs;

  void finish(State& intervals, Column& out) const {
    for (Event& interval : intervals) {
      if (interval.time > interval.what) std::swap(interval.time, interval.what);
    }
    std::ranges::sort(intervals);
    Real length = 0;
    Real covered = -HUGE_VALL;
    for (const Event& interval : intervals) {
      if (second(interval) <= covered) continue;
      length += second(interval) - std::max(first(interval), covered);
      covered = second(interval);
    }
    push_real(length, out);
  }
};

template <bool kGivesPosition>
struct Overlap : Pairs {
  using Pairs::Pairs;

  void finish(const State& intervals, Column& out) const {
    State changes;
    for (const auto [start, end] : intervals)
      changes.insert(changes.end(), {{start, 1}, {end, -1}});
    std::ranges::sort(changes);
    std::int64_t open = 0;
    std::int64_t most = 0;
    Real position = 0;
    for (const Event& change : changes) {
      open += change.what;
      if (open > most) position = first(change);
      most = std::max(most, open);
    }
    push_real(kGivesPosition ? position : most, out);
  }
};

/// The time comes first in an event.
struct TimedRises : Pairs {
  explicit TimedRises(const std::vector<DataType>& types) : Pairs({types[1], types[0]}) {}

  void take(std::span<const Vector> arguments) {
    Pairs::take(std::array{arguments[1], arguments[0]});
  }

  void finish(State& events, Column& out) const {
    std::ranges::sort(events);
    Real total = 0;
    for (std::size_t i = 1; i < events.size(); ++i)
      total += std::max<Real>(0, second(events[i]) - second(events[i - 1]));
    push_real(total, out);
  }
};

struct Rises {
  struct State {
    bool has_rows = false;
    Real first = 0;
    Real last = 0;
    Real total = 0;
  };

  static void append(State& state, const State& later) {
    if (!later.has_rows) return;
    state = state.has_rows
                ? State{true, state.first, later.last,
                        state.total + std::max<Real>(0, later.first - state.last) + later.total}
                : later;
  }

  void take(std::span<const Vector> arguments) { to_reals(arguments[0], type, values); }
  void add(State& state, std::size_t row) const { append(state, {true, values[row], values[row]}); }
  static void write(const State& state, StateWriter& out) {
    out.natural(state.has_rows ? 1 : 0);
    for (const Real number : {state.first, state.last, state.total}) out.real(number);
  }
  static void read(State& state, StateReader& in) {
    append(state, {in.flag(), in.real(), in.real(), in.real()});
  }
  static void finish(const State& state, Column& out) { push_real(state.total, out); }

  DataType type;
  Buffer<Real> values;
};

struct Slope {
  struct Point {
    Real x = NAN;
    Real y = NAN;
  };
  struct State {
    Point left;
    Point right;
  };

  static void offer(State& state, const Point& point) {
    if (std::isnan(state.left.x) || point.x < state.left.x) state.left = point;
    if (std::isnan(state.right.x) || point.x > state.right.x) state.right = point;
  }

  void take(std::span<const Vector> arguments) {
    to_reals(arguments[0], types[0], xs);
    to_reals(arguments[1], types[1], ys);
  }
  void add(State& state, std::size_t row) const { offer(state, {xs[row], ys[row]}); }
  static void write(const State& state, StateWriter& out) {
    for (const Real number : {state.left.x, state.left.y, state.right.x, state.right.y})
      out.real(number);
  }
  static void read(State& state, StateReader& in) {
    for (int end = 0; end < 2; ++end) offer(state, {in.real(), in.real()});
  }
  static void finish(const State& state, Column& out) {
    push_real((state.right.y - state.left.y) / (state.right.x - state.left.x), out);
  }

  std::vector<DataType> types;
  Buffer<Real> xs;
  Buffer<Real> ys;
};

void require_interval(const AggregateCall& call) {
  call.require_position(0);
  call.require(1, stored_form(call.arguments[1]) == stored_form(call.arguments[0]),
               "a start and an end of one type");
}

Aggregate bind_covered_length(const AggregateCall& call) {
  require_interval(call);
  call.require(0, call.arguments[0].scale == 0, "a number, a date or a time in whole seconds");
  return simple_aggregate<CoveredLength>(
      call.arguments[0].is_float() ? TypeId::kFloat64 : TypeId::kUInt64, call.arguments);
}

template <bool kGivesPosition>
Aggregate bind_overlap(const AggregateCall& call) {
  require_interval(call);
  return of_kind("maxIntersections",
                 simple_aggregate<Overlap<kGivesPosition>>(
                     kGivesPosition ? call.arguments[0] : TypeId::kUInt64, call.arguments));
}

Aggregate bind_rises(const AggregateCall& call) {
  const DataType& type = call.arguments[0];
  call.require(0, type.is_number(), "an integer or a float");
  if (call.arguments.size() == 1) return in_order(simple_aggregate<Rises>(total_type(type), type));
  call.require_position(1);
  return simple_aggregate<TimedRises>(total_type(type), call.arguments);
}

Aggregate bind_slope(const AggregateCall& call) {
  for (std::size_t i = 0; i < 2; ++i) {
    if (!call.arguments[i].is_decimal()) call.require_position(i);
  }
  return in_order(simple_aggregate<Slope>(TypeId::kFloat64, call.arguments));
}

constexpr auto kDefinitions = std::to_array<AggregateDefinition>({
    {"deltaSum", 1, 1, 0, bind_rises, "The total of the rises from one value to the next.",
     kNeverNull},
    {"deltaSumTimestamp", 2, 2, 0, bind_rises, "(x, time): the same in the order of the times.",
     kNeverNull},
    {"boundingRatio", 2, 2, 0, bind_slope,
     "(x, y): the slope from the leftmost point to the rightmost."},
    {"intervalLengthSum", 2, 2, 0, bind_covered_length,
     "(start, end): the length that the intervals cover.", kNeverNull},
    {"maxIntersections", 2, 2, 0, bind_overlap<false>,
     "(start, end): the most intervals that overlap."},
    {"maxIntersectionsPosition", 2, 2, 0, bind_overlap<true>, "Where they first do."},
});

}  // namespace

AggregateFamily series_aggregates() { return {"Series and intervals", kDefinitions}; }

}  // namespace tallystick
