#include "aggregates/bitmaps.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include "aggregates/simple_states.h"

namespace tallystick {
namespace {

enum class Operation : std::uint8_t { kAnd, kOr, kXor };

template <Operation kOperation>
struct Bitwise {
  struct State {
    std::uint64_t bits = kOperation == Operation::kAnd ? UINT64_MAX : 0;
  };

  static void apply(State& state, std::uint64_t bits) {
    state.bits = kOperation == Operation::kAnd
                     ? state.bits & bits
                     : (kOperation == Operation::kOr ? state.bits | bits : state.bits ^ bits);
  }

  void take(std::span<const Vector> arguments) {
    values.resize(arguments[0].size);
    dispatch_integer(arguments[0].physical, [&]<typename T>() {
      std::copy_n(arguments[0].as<T>(), values.size(), values.begin());
    });
  }
  void add(State& state, std::size_t row) const { apply(state, values[row]); }
  static void write(const State& state, StateWriter& out) { out.natural(state.bits); }
  static void read(State& state, StateReader& in) { apply(state, in.natural()); }
  static void finish(const State& state, Column& out) { out.append(state.bits); }

  Buffer<std::uint64_t> values;
};

/// A set of integers. It is written as the gaps between them, so a dense one takes a byte a member.
class Bitmap {
 public:
  struct State {
    BudgetVector<std::int64_t> keys;
    std::size_t sorted = 0;  ///< The keys after these are loose: in any order, and repeated.
    bool has_rows = false;
  };

  /// It takes the states of `maker`, or without one integers. With an `element` it gives the
  /// members.
  Bitmap(Operation operation, const std::optional<Aggregate>& maker,
         std::optional<DataType> element)
      : operation_(operation),
        kind_(maker ? maker->state_kind : ""),
        has_null_flag_(maker && maker->state_arguments[0].nullable),
        element_(std::move(element)) {}

  void take(std::span<const Vector> arguments) {
    values_ = arguments[0];
    if (kind_.empty()) to_order_keys(values_, keys_);
  }

  void add(State& state, std::size_t row) const {
    if (kind_.empty()) {
      state.keys.push_back(keys_[row]);
      state.has_rows = true;
      settle_when_due(state);
    } else if (const std::string_view value = values_.as<std::string_view>()[row]; !value.empty()) {
      StateReader in(unseal_state(value, kind_));
      // The state of a Nullable argument starts with whether it is empty, and then has no more.
      const bool is_empty = has_null_flag_ && in.flag();
      combine(state, !is_empty && in.flag() ? in.count() : 0, in);
    }
  }

  void write(State& state, StateWriter& out) const {
    settle(state);
    out.natural(state.has_rows ? 1 : 0);
    out.natural(state.keys.size());
    Int128 before = 0;
    for (const std::int64_t key : state.keys) out.whole(key - std::exchange(before, key));
  }

  void read(State& state, StateReader& in) const {
    const bool has_rows = in.flag();
    const std::size_t count = in.count();
    has_rows ? combine(state, count, in) : StateReader::require(count == 0);
  }

  void finish(State& state, Column& out) const {
    settle(state);
    if (!element_) {
      out.push<std::uint64_t>(state.keys.size());
      return;
    }
    Column members(element_->physical());
    for (const std::int64_t key : state.keys) push_order_key(key, members);
    push_array(*element_, members, out);
  }

 private:
  void combine(State& state, std::size_t count, StateReader& in) const {
    Int128 key = 0;
    for (std::size_t left = count; left > 0; --left) {
      StateReader::require(!__builtin_add_overflow(key, in.whole(), &key) &&
                           fits<std::int64_t>(key));
      state.keys.push_back(static_cast<std::int64_t>(key));
    }
    if (operation_ == Operation::kAnd) {
      keep_keys(state,
                [wanted = state.has_rows ? 2U : 1U](std::size_t times) { return times >= wanted; });
    } else {
      settle_when_due(state);
    }
    state.has_rows = true;
  }

  void settle_when_due(State& state) const {
    if (state.keys.size() > 1024 + 2 * state.sorted) settle(state);
  }

  void settle(State& state) const {
    if (state.sorted == state.keys.size()) return;
    keep_keys(state,
              [&](std::size_t times) { return operation_ != Operation::kXor || times % 2 == 1; });
  }

  /// Keeps a key once if `is_kept` for the times that it is there.
  template <typename IsKept>
  static void keep_keys(State& state, IsKept is_kept) {
    auto& keys = state.keys;
    keys.size() < 64 ? void(std::ranges::sort(keys))
                     : hwy::VQSort(keys.data(), keys.size(), hwy::SortAscending());
    state.sorted = 0;
    for (std::size_t first = 0, end = 0; first < keys.size(); first = end) {
      while (end < keys.size() && keys[end] == keys[first]) ++end;
      if (is_kept(end - first)) keys[state.sorted++] = keys[first];
    }
    keys.resize(state.sorted);
  }

  Operation operation_;
  std::string kind_;
  bool has_null_flag_;
  std::optional<DataType> element_;
  Vector values_;
  Buffer<std::int64_t> keys_;
};

template <Operation kOperation>
Aggregate bind_bitwise(const AggregateCall& call) {
  call.require(0, call.arguments[0].is_integer(), "an integer");
  return simple_aggregate<Bitwise<kOperation>>(call.arguments[0]);
}

Aggregate bind_bitmap(const AggregateCall& call) {
  call.require(0, call.arguments[0].is_integer(), "an integer");
  return simple_aggregate<Bitmap>(TypeId::kUInt64, Operation::kOr, std::nullopt, std::nullopt);
}

template <Operation kOperation>
Aggregate bind_bitmaps(const AggregateCall& call) {
  const DataType& type = call.arguments[0];
  call.require(0, bitmap_element(type, call.settings).has_value(), "a state of groupBitmap");
  return simple_aggregate<Bitmap>(TypeId::kUInt64, kOperation, bind_state(type, call.settings),
                                  std::nullopt);
}

using enum Operation;

constexpr auto kDefinitions = std::to_array<AggregateDefinition>({
    {"groupBitAnd bit_and", 1, 1, 0, bind_bitwise<kAnd>, "The bits that all values have."},
    {"groupBitOr bit_or", 1, 1, 0, bind_bitwise<kOr>, "The bits that any value has."},
    {"groupBitXor bit_xor", 1, 1, 0, bind_bitwise<kXor>,
     "The bits that an odd number of values have."},
    {"groupBitmap", 1, 1, 0, bind_bitmap,
     "The number of distinct integers. Its state is a bitmap."},
    {"groupBitmapAnd", 1, 1, 0, bind_bitmaps<kAnd>,
     "The number of integers that all bitmaps have. Its state is a bitmap."},
    {"groupBitmapOr", 1, 1, 0, bind_bitmaps<kOr>, "The same for those that any has."},
    {"groupBitmapXor", 1, 1, 0, bind_bitmaps<kXor>, "The same for those that an odd number have."},
});

}  // namespace

AggregateFamily bit_aggregates() { return {"Bits and bitmaps", kDefinitions}; }

std::optional<DataType> bitmap_element(const DataType& type, const Settings& settings) {
  if (!type.is_state()) return std::nullopt;
  const Aggregate maker = bind_state(type, settings);
  if (maker.state_arguments.size() != 1) return std::nullopt;
  const DataType& argument = maker.state_arguments[0];
  const auto is_of = [&](std::string_view name) {
    return maker.state_kind == fmt::format("{}, {}", name, stored_form(argument).name());
  };
  if (is_of("groupBitmap")) return argument.plain();
  return is_of("groupBitmapAnd") || is_of("groupBitmapOr") || is_of("groupBitmapXor")
             ? bitmap_element(argument, settings)
             : std::nullopt;
}

Aggregate bitmap_members(const DataType& bitmap, const Settings& settings) {
  const std::optional<DataType> element = bitmap_element(bitmap, settings);
  if (!element)
    fail(ErrorCode::kIllegalArgumentType, "A bitmap is a state of groupBitmap, but this is {}.",
         bitmap.name());
  return simple_aggregate<Bitmap>(DataType::array(*element), Operation::kOr,
                                  bind_state(bitmap, settings), element);
}

}  // namespace tallystick
