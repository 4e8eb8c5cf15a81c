#pragma once

#include <algorithm>
#include <compare>

#include "aggregates/simple_states.h"

namespace tallystick {

struct Event {
  std::int64_t time;  ///< An order key.
  std::int64_t what;

  friend auto operator<=>(const Event&, const Event&) = default;
};

/// The part of a Logic whose state is all events, so that the order of the rows cannot matter.
struct EventLog {
  using State = BudgetVector<Event>;

  static void write(State& events, StateWriter& out) {
    std::ranges::sort(events);
    out.natural(events.size());
    Int128 before = 0;
    for (const Event& event : events) {
      out.whole(event.time - std::exchange(before, event.time));
      out.whole(event.what);
    }
  }

  static void read(State& events, StateReader& in) {
    Int128 time = 0;
    for (std::size_t left = in.count(); left > 0; --left) {
      StateReader::require(!__builtin_add_overflow(time, in.whole(), &time));
      events.push_back({static_cast<std::int64_t>(time), static_cast<std::int64_t>(in.whole())});
    }
  }
};

}  // namespace tallystick
