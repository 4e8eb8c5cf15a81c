#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>
#include <hwy/contrib/sort/vqsort.h>
#include "aggregates/hyper_log_log.h"
#include "aggregates/simple_states.h"
#include "base/hash.h"

namespace tallystick {
namespace {

/// Keeps the hashes themselves while there are few.
class Uniq {
 public:
  struct State {
    BudgetVector<std::uint64_t> slots;  ///< 0 where free.
    std::size_t count = 0;
    HyperLogLog sketch;

    [[nodiscard]] bool is_sketch() { return !sketch.ranks().empty(); }
  };

  Uniq(const std::vector<DataType>& types, int precision, std::size_t most_hashes)
      : is_one_string_(types.size() == 1 && types[0].is_string()),
        precision_(precision),
        most_hashes_(most_hashes),
        encoder_(types) {}

  void take(std::span<const Vector> arguments) {
    const std::span<const std::string_view> rows =
        is_one_string_ ? std::span(arguments[0].as<std::string_view>(), arguments[0].size)
                       : encoder_.encode(arguments);
    hashes_.resize(rows.size());
    std::ranges::transform(rows, hashes_.begin(),
                           [](std::string_view row) { return stable_hash(row) | 1; });
  }

  void add(State& state, std::size_t row) const { insert(state, hashes_[row]); }

  static void write(State& state, StateWriter& out) {
    out.natural(state.is_sketch() ? 1 : 0);
    for (const std::uint8_t rank : state.sketch.ranks()) out.byte(rank);
    if (state.is_sketch()) return;
    BudgetVector<std::uint64_t> hashes = state.slots;
    std::erase(hashes, 0);
    hwy::VQSort(hashes.data(), hashes.size(), hwy::SortAscending());
    out.natural(hashes.size());
    for (const std::uint64_t hash : hashes) out.word(hash);
  }

  void read(State& state, StateReader& in) const {
    if (!in.flag()) {
      for (std::size_t left = in.count(); left > 0; --left) insert(state, in.word() | 1);
      return;
    }
    if (!state.is_sketch()) start_sketch(state);
    for (std::uint8_t& rank : state.sketch.ranks()) {
      rank = std::max(rank, in.byte());
      StateReader::require(rank <= 65 - precision_);
    }
  }

  static void finish(State& state, Column& out) {
    out.push<std::uint64_t>(
        state.is_sketch() ? std::llround(std::min(state.sketch.estimate(), 0x1p62)) : state.count);
  }

 private:
  void insert(State& state, std::uint64_t hash) const {
    if (state.is_sketch()) {
      state.sketch.add(hash);
      return;
    }
    if (2 * state.count >= state.slots.size()) {
      const auto old = std::exchange(state.slots, BudgetVector<std::uint64_t>(std::max<std::size_t>(
                                                      2, 2 * state.slots.size())));
      for (const std::uint64_t known : old) {
        if (known != 0) slot_of(state, known) = known;
      }
    }
    if (std::exchange(slot_of(state, hash), hash) == 0 && ++state.count > most_hashes_)
      start_sketch(state);
  }

  std::uint64_t& slot_of(State& state, std::uint64_t hash) const {
    // Anyone can compute a stable hash, so a secret one chooses the slot.
    for (std::size_t at = hasher_(hash);; ++at) {
      std::uint64_t& slot = state.slots[at & (state.slots.size() - 1)];
      if (slot == hash || slot == 0) return slot;
    }
  }

  void start_sketch(State& state) const {
    state.sketch = HyperLogLog(precision_);
    for (const std::uint64_t hash : std::exchange(state.slots, {})) {
      if (hash != 0) state.sketch.add(hash);
    }
  }

  bool is_one_string_;
  int precision_;
  std::size_t most_hashes_;
  Hasher hasher_;
  RowEncoder encoder_;
  Buffer<std::uint64_t> hashes_;
};

Aggregate bind_sketch(const AggregateCall& call, std::uint64_t precision, std::size_t most_hashes) {
  return of_kind(fmt::format("uniq({}, {})", precision, most_hashes),
                 simple_aggregate<Uniq>(TypeId::kUInt64, call.arguments,
                                        static_cast<int>(precision), most_hashes));
}

Aggregate bind_uniq(const AggregateCall& call) { return bind_sketch(call, 17, 65'535); }
Aggregate bind_hll12(const AggregateCall& call) { return bind_sketch(call, 12, 255); }

Aggregate bind_combined(const AggregateCall& call) {
  const std::uint64_t precision = call.count_parameter(0, 12, 20, 17);
  return bind_sketch(call, precision, (std::size_t{1} << precision) / 16 - 1);
}

constexpr auto kDefinitions = std::to_array<AggregateDefinition>({
    {"uniq", 1, kManyArguments, 0, bind_uniq,
     "Exact below 65,536, and then with a standard error of 0.29%.", kNeverNull},
    {"uniqCombined", 1, kManyArguments, 1, bind_combined,
     "uniqCombined[(p)](x): exact below 2^p / 16, and then with a standard error of 1.04 / "
     "sqrt(2^p). p is 17 unless given."},
    {"uniqCombined64", 1, kManyArguments, 1, bind_combined, "The same."},
    {"uniqHLL12", 1, kManyArguments, 0, bind_hll12,
     "Exact below 256, and then with a standard error of 1.63%.", kNeverNull},
});

}  // namespace

AggregateFamily uniq_aggregates() { return {"Estimated counts of distinct values", kDefinitions}; }

}  // namespace tallystick
