#include <fmt/format.h>

#include <array>
#include <bit>
#include <charconv>

#include <numeric>
#include "aggregates/event_log.h"
#include "base/query_context.h"
#include "base/text.h"

namespace tallystick {
namespace {

constexpr std::size_t kMostConditions = 32;

/// Takes a time and some conditions.
struct TimedConditions : EventLog {
  void take(std::span<const Vector> arguments) {
    to_order_keys(arguments[0], times);
    to_masks(arguments.subspan(1), masks);
  }

  Buffer<std::int64_t> times;
  Buffer<std::uint32_t> masks;
};

struct FunnelRules {
  Int128 window;
  std::size_t steps;
  bool stops_at_repeats = false;
  bool stops_at_others = false;
  bool needs_later_time = false;
};

/// An event is the number of a step, from 1, or 0 for a row that meets no condition.
class Funnel : public TimedConditions {
 public:
  explicit Funnel(FunnelRules rules) : rules_(rules) {}

  void add(State& events, std::size_t row) const {
    if (masks[row] == 0 && rules_.stops_at_others) events.push_back({times[row], 0});
    for (std::uint32_t mask = masks[row]; mask != 0; mask &= mask - 1)
      events.push_back({times[row], std::countr_zero(mask) + 1});
  }

  void finish(State& events, Column& out) const {
    std::ranges::sort(events);
    // Of the latest chain that has reached each step.
    struct Chain {
      std::int64_t start;
      std::int64_t end;
    };
    std::array<Chain, kMostConditions + 1> chains{};
    std::size_t reached = 0;
    for (const auto [time, what] : events) {
      const auto step = static_cast<std::size_t>(what);
      if (step == 1) {
        chains[1] = {time, time};
        reached = std::max<std::size_t>(reached, 1);
      } else if (step == 0 || step > reached + 1) {
        if (rules_.stops_at_others && reached > 0) break;
      } else if (rules_.stops_at_repeats && step <= reached) {
        break;
      } else if (const Chain& chain = chains[step - 1];
                 time <= chain.start + rules_.window &&
                 (!rules_.needs_later_time || chain.end < time)) {
        chains[step] = {chain.start, time};
        reached = std::max(reached, step);
      }
      if (reached == rules_.steps) break;
    }
    out.push(static_cast<std::uint8_t>(reached));
  }

 private:
  FunnelRules rules_;
};

struct PatternPart {
  enum class Kind : std::uint8_t { kEvent, kSkip };

  Kind kind;
  std::uint32_t mask = UINT32_MAX;  ///< An event must meet one of these conditions.
  /// A skip passes any events, and ends at one that comes this long after the event before it.
  Int128 soonest = 0;
  Int128 latest = UINT64_MAX;
};

/// An event is the mask of its conditions.
class Sequence : public TimedConditions {
 public:
  Sequence(std::vector<PatternPart> pattern, bool counts)
      : pattern_(std::move(pattern)), counts_(counts) {}

  void add(State& events, std::size_t row) const {
    if (masks[row] != 0) events.push_back({times[row], masks[row]});
  }

  void finish(State& events, Column& out) const {
    std::ranges::sort(events);
    const Ends ends = match_ends(events);
    std::uint64_t count = 0;
    for (std::size_t at = 0; at < events.size() && ends[at] != kNone;
         at = std::max(ends[at], at + 1))
      ++count;
    out.append(counts_ ? count : std::uint64_t{ends[0] != kNone});
  }

 private:
  using Ends = BudgetVector<std::size_t>;
  static constexpr std::size_t kNone = SIZE_MAX;

  /// For each event, where the first match from there ends. It goes through the pattern backwards,
  /// so no pattern takes exponential time.
  [[nodiscard]] Ends match_ends(std::span<const Event> events) const {
    const std::size_t size = events.size();
    Ends ends(size + 1);
    std::iota(ends.begin(), ends.end(), 0);
    Ends next_match(size + 2, kNone);
    for (std::size_t i = pattern_.size(); i-- > 0;) {
      if (size > kBatchRows) check_cancelled();
      const PatternPart& part = pattern_[i];
      if (part.kind == PatternPart::Kind::kEvent) {
        for (std::size_t at = 0; at < size; ++at)
          ends[at] = (events[at].what & part.mask) != 0 ? ends[at + 1] : kNone;
        ends[size] = kNone;
        continue;
      }
      for (std::size_t at = size + 1; at-- > 0;)
        next_match[at] = ends[at] != kNone ? at : next_match[at + 1];
      const bool follows_event = i > 0 && pattern_[i - 1].kind == PatternPart::Kind::kEvent;
      for (std::size_t at = 0, first = 0; at < size; ++at) {
        const Int128 base = events[follows_event && at > 0 ? at - 1 : at].time;
        first = std::max(first, at);
        while (first < size && events[first].time < base + part.soonest) ++first;
        const std::size_t found = next_match[first];
        const bool is_in_time = found < size ? events[found].time <= base + part.latest
                                             : found == size && part.soonest == 0;
        ends[at] = is_in_time ? ends[found] : kNone;
      }
      if (part.soonest > 0) ends[size] = kNone;
    }
    return ends;
  }

  std::vector<PatternPart> pattern_;
  bool counts_;
};

std::vector<PatternPart> parse_pattern(const AggregateCall& call, std::int64_t ticks) {
  using enum PatternPart::Kind;
  constexpr std::size_t kLongestPattern = 1000;
  const std::string& text = call.text_parameter(0);
  std::string_view rest = text;
  const auto require = [&](bool holds) {
    if (holds) return;
    fail(ErrorCode::kSyntaxError,
         "The pattern {} is wrong at byte {}. Its parts are (?1) to (?{}), ., .* and (?t>N), with "
         ">, >=, <, <= or ==, and it has at most {} bytes.",
         excerpt(text), text.size() - rest.size() + 1, call.arguments.size() - 1, kLongestPattern);
  };
  const auto accept = [&](std::string_view mark) {
    const bool is_next = rest.starts_with(mark);
    rest.remove_prefix(is_next ? mark.size() : 0);
    return is_next;
  };
  const auto closing_number = [&]() -> Int128 {
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), number);
    rest = {end, rest.end()};
    require(error == std::errc() && accept(")"));
    return number;
  };
  require(text.size() <= kLongestPattern);
  std::vector<PatternPart> pattern = {{kSkip}};
  while (!rest.empty()) {
    PatternPart& part = pattern.emplace_back(kSkip);
    if (accept("(?t<=")) {
      part.latest = closing_number() * ticks;
    } else if (accept("(?t<")) {
      part.latest = closing_number() * ticks - 1;
    } else if (accept("(?t>=")) {
      part.soonest = closing_number() * ticks;
    } else if (accept("(?t>")) {
      part.soonest = closing_number() * ticks + 1;
    } else if (accept("(?t==")) {
      part.soonest = part.latest = closing_number() * ticks;
    } else if (accept("(?")) {
      const Int128 number = closing_number();
      require(number >= 1 && number < call.arguments.size());
      part = {kEvent, 1U << (number - 1)};
    } else if (!accept(".*")) {
      require(accept("."));
      part = {kEvent};
    }
  }
  return pattern;
}

struct Retention {
  using State = std::uint32_t;

  void take(std::span<const Vector> arguments) { to_masks(arguments, masks); }
  void add(State& mask, std::size_t row) const { mask |= masks[row]; }
  static void write(State mask, StateWriter& out) { out.natural(mask); }
  static void read(State& mask, StateReader& in) { mask |= in.natural(UINT32_MAX); }

  void finish(State mask, Column& out) const {
    Column flags(Physical::kUInt8);
    for (std::size_t i = 0; i < conditions; ++i) flags.push<std::uint8_t>(mask & mask >> i & 1);
    push_array(TypeId::kUInt8, flags, out);
  }

  std::size_t conditions;
  Buffer<std::uint32_t> masks;
};

/// Returns the ticks of the time in a unit of the parameters.
std::int64_t check_timed_conditions(const AggregateCall& call) {
  const DataType& time = call.arguments[0];
  call.require(0, time.is_integer() || time.is_temporal(), "an integer, date or time");
  call.require_conditions(1);
  return kPowersOfTen[time.scale];
}

Aggregate bind_funnel(const AggregateCall& call) {
  FunnelRules rules{Int128{check_timed_conditions(call)} * call.count_parameter(0, 0, UINT64_MAX),
                    call.arguments.size() - 1};
  for (std::size_t i = 1; i < call.parameters.size(); ++i) {
    const std::string& mode = call.text_parameter(i);
    if (mode == "strict_deduplication") {
      rules.stops_at_repeats = true;
    } else if (mode == "strict_order") {
      rules.stops_at_others = true;
    } else if (mode == "strict_increase") {
      rules.needs_later_time = true;
    } else {
      call.refuse_parameter(i, "'strict_deduplication', 'strict_order' or 'strict_increase'");
    }
  }
  return of_kind(rules.stops_at_others ? "windowFunnel('strict_order')" : "windowFunnel",
                 simple_aggregate<Funnel>(TypeId::kUInt8, rules));
}

template <bool kCounts>
Aggregate bind_sequence(const AggregateCall& call) {
  const std::int64_t ticks = check_timed_conditions(call);

  return of_kind("sequenceMatch",
                 simple_aggregate<Sequence>(kCounts ? TypeId::kUInt64 : TypeId::kUInt8,
                                            parse_pattern(call, ticks), kCounts));
}

Aggregate bind_retention(const AggregateCall& call) {
  call.require_conditions(0);
  return simple_aggregate<Retention>(DataType::array(TypeId::kUInt8), call.arguments.size());
}

constexpr auto kDefinitions = std::to_array<AggregateDefinition>({
    {"windowFunnel", 2, kMostConditions + 1, 4, bind_funnel,
     "windowFunnel(window[, modes...])(time, conditions...): how many conditions were met in turn "
     "within the window."},
    {"retention", 2, kMostConditions, 0, bind_retention,
     "For each condition, whether some row met it and some row met the first."},
    {"sequenceMatch", 2, kMostConditions + 1, 1, bind_sequence<false>,
     "sequenceMatch(pattern)(time, conditions...): whether the events match. Spans are in "
     "seconds."},
    {"sequenceCount", 2, kMostConditions + 1, 1, bind_sequence<true>,
     "How many times they match, one after another."},
});

}  // namespace

AggregateFamily event_aggregates() { return {"Funnels and sequences", kDefinitions}; }

}  // namespace tallystick
