#include <algorithm>
#include <cmath>

#include <array>
#include "aggregates/library.h"
#include "aggregates/simple_states.h"

namespace tallystick {
namespace {

/// Numbers of all types are kept as order keys, and for max inverted, so that less is better.
class NumberExtremes final : public AggregateStates {
 public:
  explicit NumberExtremes(bool is_max) : flip_(is_max ? -1 : 0) {}

  void resize(std::size_t group_count) override {
    best_.resize(group_count, kWorst);
    is_seen_.resize(group_count, 0);
  }

  void update(std::span<const Vector> arguments, std::span<const GroupId> groups) override {
    std::int64_t* best = best_.data();
    std::uint8_t* is_seen = is_seen_.data();
    const std::int64_t flip = flip_;
    dispatch_number(arguments[0].physical, [&]<typename T>() {
      const T* values = arguments[0].as<T>();
      for (std::size_t row = 0; row < groups.size(); ++row) {
        std::int64_t key = to_order_key(values[row]) ^ flip;
        if constexpr (std::is_floating_point_v<T>) key = std::isnan(values[row]) ? kWorst : key;
        best[groups[row]] = std::min(best[groups[row]], key);
        is_seen[groups[row]] = 1;
      }
    });
  }

  void absorb(std::span<const Summary> summaries, std::span<const GroupId> groups) override {
    for (std::size_t i = 0; i < groups.size(); ++i) {
      const std::int64_t key = flip_ != 0 ? ~summaries[i].greatest : summaries[i].least;
      best_[groups[i]] = std::min(best_[groups[i]], key);
      is_seen_[groups[i]] = 1;
    }
  }

  void merge(const AggregateStates& other, std::span<const GroupId> targets) override {
    const auto& source = static_cast<const NumberExtremes&>(other);
    for (std::size_t i = 0; i < targets.size(); ++i) {
      best_[targets[i]] = std::min(best_[targets[i]], source.best_[i]);
      is_seen_[targets[i]] |= source.is_seen_[i];
    }
  }

  void write(std::size_t group, StateWriter& out) const override {
    out.natural(is_seen_[group]);
    if (is_seen_[group] != 0) out.word(best_[group] ^ flip_);
  }

  void read(GroupId group, StateReader& in) override {
    if (!in.flag()) return;
    best_[group] = std::min(best_[group], static_cast<std::int64_t>(in.word()) ^ flip_);
    is_seen_[group] = 1;
  }

  void finish(std::size_t first, std::size_t count, Column& out) const override {
    dispatch_number(out.physical(), [&]<typename T>() {
      T* values = out.overwrite<T>(count);
      for (std::size_t i = 0; i < count; ++i) {
        values[i] = is_seen_[first + i] != 0 ? from_order_key<T>(best_[first + i] ^ flip_) : T{};
      }
    });
  }

 private:
  /// As a float's key, inverted or not, this is a NaN.
  static constexpr std::int64_t kWorst = INT64_MAX;

  std::int64_t flip_;
  Buffer<std::int64_t> best_;
  Buffer<std::uint8_t> is_seen_;
};

class StringExtremes final : public AggregateStates {
 public:
  StringExtremes(bool is_max, const DataType& type)
      : is_max_(is_max), default_(std::get<std::string>(default_value(type))) {}

  void resize(std::size_t group_count) override { best_.resize(group_count, {}); }

  void update(std::span<const Vector> arguments, std::span<const GroupId> groups) override {
    const auto* texts = arguments[0].as<std::string_view>();
    for (std::size_t row = 0; row < groups.size(); ++row) offer(best_[groups[row]], texts[row]);
  }

  void merge(const AggregateStates& other, std::span<const GroupId> targets) override {
    const auto& source = static_cast<const StringExtremes&>(other);
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (source.best_[i].bytes != nullptr) offer(best_[targets[i]], source.best_[i].text());
    }
  }

  void write(std::size_t group, StateWriter& out) const override {
    out.natural(best_[group].bytes != nullptr ? 1 : 0);
    if (best_[group].bytes != nullptr) out.text(best_[group].text());
  }

  void read(GroupId group, StateReader& in) override {
    if (in.flag()) offer(best_[group], in.text());
  }

  void finish(std::size_t first, std::size_t count, Column& out) const override {
    auto* texts = out.overwrite<std::string_view>(count);
    for (std::size_t i = 0; i < count; ++i)
      texts[i] =
          best_[first + i].bytes != nullptr ? best_[first + i].text() : out.arena().copy(default_);
  }

 private:
  struct Best {
    char* bytes = nullptr;
    std::size_t size = 0;
    std::size_t capacity = 0;
    [[nodiscard]] std::string_view text() const { return {bytes, size}; }
  };

  void offer(Best& best, std::string_view text) {
    if (best.bytes != nullptr && (is_max_ ? text <= best.text() : text >= best.text())) return;
    if (best.bytes == nullptr || text.size() > best.capacity) {
      // Doubling bounds the room left behind in the arena.
      best.capacity = std::max(text.size(), best.capacity * 2);
      best.bytes = arena_.allocate(best.capacity);
    }
    std::ranges::copy(text, best.bytes);
    best.size = text.size();
  }

  bool is_max_;
  std::string default_;
  Buffer<Best> best_;
  Arena arena_;
};

/// What the functions that pick one row share. An encoded value is never empty.
struct Picker {
  void take(std::span<const Vector> arguments) { values = arguments[0]; }

  void keep(Bytes& kept, std::size_t row) const {
    kept.clear();
    encode_value(type, values, row, kept);
  }

  void push(std::string_view kept, Column& out) const {
    kept.empty() ? out.append(default_value(type)) : decode_value(type, kept, out);
  }

  DataType type;
  Vector values;
};

template <bool kIsLast>
struct AnyValue : Picker {
  using State = Bytes;

  void add(State& state, std::size_t row) const {
    if (kIsLast || state.empty()) keep(state, row);
  }
  static void write(const State& state, StateWriter& out) { out.text(state); }
  static void read(State& state, StateReader& in) {
    const std::string_view value = in.text();
    if (kIsLast ? !value.empty() : state.empty()) state = value;
  }
  void finish(const State& state, Column& out) const { push(state, out); }
};

struct SingleValue : Picker {
  struct State {
    Bytes value;
    bool has_others = false;
  };

  static void offer(State& state, std::string_view value) {
    if (state.value.empty()) state.value = value;
    state.has_others = state.has_others || (!value.empty() && value != state.value);
  }
  void add(State& state, std::size_t row) {
    keep(room, row);
    offer(state, room);
  }
  static void write(const State& state, StateWriter& out) {
    out.text(state.value);
    out.natural(state.has_others ? 1 : 0);
  }
  static void read(State& state, StateReader& in) {
    offer(state, in.text());
    state.has_others = in.flag() || state.has_others;
  }
  void finish(const State& state, Column& out) const {
    state.value.empty() || state.has_others ? out.append(Value()) : push(state.value, out);
  }

  Bytes room;
};

/// The first argument where the last is least or greatest. Of rows that tie, the first.
class ValueAtExtreme : Picker {
 public:
  struct State {
    Bytes value;
    Bytes key;
  };

  ValueAtExtreme(const std::vector<DataType>& types, bool is_max)
      : Picker{types[0]},
        is_max_(is_max),
        moves_gaps_(is_max && may_hold_gaps(types.back())),
        key_type_(types.back()),
        keys_({&key_type_, 1}) {}

  void take(std::span<const Vector> arguments) {
    Picker::take(arguments);
    keys_.encode(arguments.last(1));
  }
  void add(State& state, std::size_t row) {
    // NULL and NaN sort last, but must lose here too.
    if (moves_gaps_) put_gaps_first(key_type_, moved_ = keys_[row]);
    if (improves(state, moves_gaps_ ? moved_ : keys_[row])) keep(state.value, row);
  }
  static void write(const State& state, StateWriter& out) {
    out.text(state.value);
    out.text(state.key);
  }
  void read(State& state, StateReader& in) const {
    const std::string_view value = in.text();
    const std::string_view key = in.text();
    if (!value.empty() && improves(state, key)) state.value = value;
  }
  void finish(const State& state, Column& out) const { push(state.value, out); }

 private:
  bool improves(State& state, std::string_view key) const {
    if (!state.value.empty() && (is_max_ ? key <= state.key : key >= state.key)) return false;
    state.key = key;
    return true;
  }

  bool is_max_;
  bool moves_gaps_;
  DataType key_type_;
  RowEncoder keys_;
  Bytes moved_;
};

template <bool kIsMax>
Aggregate bind_extreme(const AggregateCall& call) {
  const DataType& type = call.arguments[0];
  call.require(0, !type.is_state(), "values that have an order");
  if (kIsMax && type.is_nested() && may_hold_gaps(type))
    return simple_aggregate<ValueAtExtreme>(type, call.arguments, kIsMax);
  return type.physical() == Physical::kString
             ? aggregate_of<StringExtremes>(type, kIsMax, type)
             : summarising(aggregate_of<NumberExtremes>(type, kIsMax));
}

template <bool kIsMax>
Aggregate bind_value_at_extreme(const AggregateCall& call) {
  call.require(1, !call.arguments[1].is_state(), "values that have an order");
  return in_order(simple_aggregate<ValueAtExtreme>(call.arguments[0], call.arguments, kIsMax));
}

template <bool kIsLast>
Aggregate bind_any(const AggregateCall& call) {
  return in_order(
      simple_aggregate<AnyValue<kIsLast>>(call.arguments[0], Picker{call.arguments[0]}));
}

Aggregate bind_single_value(const AggregateCall& call) {
  call.require(0, call.arguments[0].can_be_null(), "a type that can be Nullable");
  return simple_aggregate<SingleValue>(call.arguments[0].or_null(), Picker{call.arguments[0]});
}

constexpr auto kDefinitions = std::to_array<AggregateDefinition>({
    {"min", 1, 1, 0, bind_extreme<false>, "The least value. NaN only if there is no other."},
    {"max", 1, 1, 0, bind_extreme<true>, "The greatest value. NaN only if there is no other."},
    {"argMin min_by", 2, 2, 0, bind_value_at_extreme<false>,
     "argMin(a, b): a in the first row with the least b."},
    {"argMax max_by", 2, 2, 0, bind_value_at_extreme<true>,
     "argMax(a, b): a in the first row with the greatest b."},
    {"any any_value first_value", 1, 1, 0, bind_any<false>, "The first value that is not NULL."},
    {"anyLast last_value", 1, 1, 0, bind_any<true>, "The last value that is not NULL."},
    {"singleValueOrNull", 1, 1, 0, bind_single_value,
     "The value if all are the same, or else NULL."},
});

}  // namespace

AggregateFamily extreme_aggregates() { return {"One of the values", kDefinitions}; }

}  // namespace tallystick
