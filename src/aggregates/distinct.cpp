// Aggregates that keep the distinct values of their arguments.
#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>
#include "aggregates/combinators.h"
#include "aggregates/grouped_values.h"
#include "aggregates/simple_states.h"
#include "base/query_context.h"

namespace tallystick {
namespace {

using Types = std::vector<DataType>;

/// Each group's distinct rows.
class SetStates : public AggregateStates {
 public:
  explicit SetStates(const Types& types) : encoder_(types) {}

  void resize(std::size_t group_count) override { set_.resize(group_count); }

  void update(std::span<const Vector> arguments, std::span<const GroupId> groups) override {
    add(encoder_.encode(arguments), groups);
  }

  void write(std::size_t group, StateWriter& out) const override {
    out.natural(set_.size_of(group));
    for (const std::uint32_t entry : set_.entries_of(group)) out.text(set_.value(entry));
  }

  void read(GroupId group, StateReader& in) override {
    for (std::size_t left = in.count(); left > 0; left -= values_.size()) {
      values_.resize(std::min(left, kBatchRows));
      for (std::string_view& value : values_) value = in.text();
      groups_.assign(values_.size(), group);
      add(values_, groups_);
      if (left > kBatchRows) check_cancelled();
    }
  }

  void finish(std::size_t first, std::size_t count, Column& out) const override {
    auto* sizes = out.overwrite<std::uint64_t>(count);
    for (std::size_t i = 0; i < count; ++i) sizes[i] = set_.size_of(first + i);
  }

 protected:
  virtual void add(std::span<const std::string_view> values, std::span<const GroupId> groups) {
    set_.number(values, groups);
  }
  [[nodiscard]] GroupedValues& set() { return set_; }
  [[nodiscard]] const GroupedValues& set() const { return set_; }

 private:
  GroupedValues set_;
  RowEncoder encoder_;
  Buffer<std::string_view> values_;
  Buffer<GroupId> groups_;
};

void push_entries(const GroupedValues& set, std::span<const std::uint32_t> entries, Column& out) {
  Bytes array;
  for (const std::uint32_t entry : entries) (array += kOneMore) += set.value(entry);
  out.push(std::string_view(array += kNoMore));
}

/// The first `most` distinct values.
class UniqueListStates final : public SetStates {
 public:
  UniqueListStates(const Types& types, std::uint64_t most) : SetStates(types), most_(most) {}

  void finish(std::size_t first, std::size_t count, Column& out) const override {
    out.clear();
    for (std::size_t group = first; group < first + count; ++group)
      push_entries(set(), set().entries_of(group), out);
  }

 private:
  void add(std::span<const std::string_view> values, std::span<const GroupId> groups) override {
    if (most_ == UINT64_MAX) set().number(values, groups);
    for (std::size_t row = 0; most_ < UINT64_MAX && row < values.size(); ++row) {
      if (set().size_of(groups[row]) < most_) set().number(values[row], groups[row]);
    }
  }

  std::uint64_t most_;
};

/// Counts up to one more than `most`.
class BoundedCountStates final : public SetStates {
 public:
  BoundedCountStates(const Types& types, std::uint64_t most) : SetStates(types), most_(most) {}

 private:
  void add(std::span<const std::string_view> values, std::span<const GroupId> groups) override {
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (set().size_of(groups[row]) <= most_) set().number(values[row], groups[row]);
    }
  }

  std::uint64_t most_;
};

/// Gives each row to another aggregate when it first comes.
class DistinctStates final : public SetStates {
 public:
  DistinctStates(const Types& types, const Aggregate& inner)
      : SetStates(types),
        types_(types),
        inner_(inner.make_states()),
        columns_(columns_for(types)) {}

  void resize(std::size_t group_count) override {
    SetStates::resize(group_count);
    inner_->resize(group_count);
  }

  void finish(std::size_t first, std::size_t count, Column& out) const override {
    inner_->finish(first, count, out);
  }

 private:
  void add(std::span<const std::string_view> values, std::span<const GroupId> groups) override {
    for (Column& column : columns_) column.clear();
    new_groups_.clear();
    const std::size_t known = set().size();
    const std::span<const std::uint32_t> entries = set().number(values, groups);
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (entries[row] != known + new_groups_.size()) continue;
      std::string_view bytes = values[row];
      for (std::size_t i = 0; i < types_.size(); ++i) decode_value(types_[i], bytes, columns_[i]);
      new_groups_.push_back(groups[row]);
    }
    view_columns(columns_, batch_);
    if (!new_groups_.empty()) inner_->update(batch_.columns, new_groups_);
  }

  Types types_;
  std::unique_ptr<AggregateStates> inner_;
  std::vector<Column> columns_;
  Batch batch_;
  Buffer<GroupId> new_groups_;
};

/// How often each value has come. Past `capacity` values in a group it is the sketch of Misra and
/// Gries: all counts are lowered until no more than that many are left.
class CountedStates : public AggregateStates {
 public:
  CountedStates(const Types& types, std::uint64_t capacity)
      : value_count_(types.size()), capacity_(capacity), encoder_(types) {}

  void resize(std::size_t group_count) override { set_.resize(group_count); }

  void update(std::span<const Vector> arguments, std::span<const GroupId> groups) override {
    arguments.size() > value_count_ ? to_weights(arguments.back(), weights_)
                                    : weights_.assign(groups.size(), 1);
    const std::span<const std::uint32_t> entries =
        set_.number(encoder_.encode(arguments.first(value_count_)), groups);
    for (std::size_t row = 0; row < groups.size(); ++row) add(entries[row], weights_[row]);
    prune_when_due();
  }

  void write(std::size_t group, StateWriter& out) const override {
    const auto [entries, cut] = survivors(group);
    out.natural(entries.size());
    for (const std::uint32_t entry : entries) {
      out.text(set_.value(entry));
      out.natural(counts_[entry] - cut);
    }
  }

  void read(GroupId group, StateReader& in) override {
    for (std::size_t left = in.count(); left > 0; --left) {
      const std::uint32_t entry = set_.number(in.text(), group);
      add(entry, in.natural());
    }
    prune_when_due();
  }

 protected:
  [[nodiscard]] const GroupedValues& set() const { return set_; }
  [[nodiscard]] std::uint64_t count_of(std::uint32_t entry) const { return counts_[entry]; }

 private:
  void add(std::uint32_t entry, std::uint64_t weight) {
    if (entry == counts_.size()) counts_.push_back(0);
    if (__builtin_add_overflow(counts_[entry], weight, &counts_[entry]))
      fail(ErrorCode::kOutOfRange, "The total weight of a value does not fit UInt64.");
  }

  /// The entries that stay, and what comes off their counts.
  [[nodiscard]] std::pair<BudgetVector<std::uint32_t>, std::uint64_t> survivors(
      std::size_t group) const {
    BudgetVector<std::uint32_t> entries = set_.entries_of(group);
    if (entries.size() <= capacity_) return {std::move(entries), 0};
    const auto last = entries.begin() + static_cast<std::ptrdiff_t>(capacity_);
    std::ranges::nth_element(entries, last, std::greater(),
                             [&](std::uint32_t entry) { return counts_[entry]; });
    const std::uint64_t cut = counts_[*last];
    entries.erase(last, entries.end());
    return {std::move(entries), cut};
  }

  void prune_when_due() {
    if (capacity_ == UINT64_MAX || set_.size() < next_pruning_) return;
    GroupedValues kept;
    Buffer<std::uint64_t> counts;
    kept.resize(set_.group_count());
    for (GroupId group = 0; group < set_.group_count(); ++group) {
      const auto [entries, cut] = survivors(group);
      for (const std::uint32_t entry : entries) {
        kept.number(set_.value(entry), group);
        counts.push_back(counts_[entry] - cut);
      }
    }
    set_ = std::move(kept);
    counts_ = std::move(counts);
    next_pruning_ = kFirstPruning + 2 * set_.size() + set_.group_count();
  }

  static constexpr std::size_t kFirstPruning = 1 << 15;

  std::size_t value_count_;
  std::uint64_t capacity_;
  RowEncoder encoder_;
  GroupedValues set_;
  Buffer<std::uint64_t> counts_;
  Buffer<std::uint64_t> weights_;
  std::size_t next_pruning_ = kFirstPruning;
};

class TopStates final : public CountedStates {
 public:
  TopStates(const DataType& type, std::uint64_t wanted, std::uint64_t capacity)
      : CountedStates({type}, capacity), wanted_(wanted) {}

  void finish(std::size_t first, std::size_t count, Column& out) const override {
    out.clear();
    for (std::size_t group = first; group < first + count; ++group) {
      BudgetVector<std::uint32_t> entries = set().entries_of(group);
      std::ranges::sort(entries, {}, [&](std::uint32_t entry) {
        return std::pair(~count_of(entry), set().value(entry));
      });
      push_entries(set(), std::span(entries).first(std::min(wanted_, entries.size())), out);
    }
  }

 private:
  std::size_t wanted_;
};

class EntropyStates final : public CountedStates {
 public:
  explicit EntropyStates(const Types& types) : CountedStates(types, UINT64_MAX) {}

  void finish(std::size_t first, std::size_t count, Column& out) const override {
    out.clear();
    for (std::size_t group = first; group < first + count; ++group) {
      const BudgetVector<std::uint32_t> entries = set().entries_of(group);
      long double total = 0;
      long double bits = 0;
      for (const std::uint32_t entry : entries) total += count_of(entry);
      for (const std::uint32_t entry : entries)
        bits += count_of(entry) / total * std::log2(total / count_of(entry));
      push_real(bits, out);
    }
  }
};

Aggregate bind_uniq_exact(const AggregateCall& call) {
  Aggregate aggregate = aggregate_of<SetStates>(TypeId::kUInt64, call.arguments);
  aggregate.over_distinct_rows = std::make_shared<const Aggregate>(count_rows());
  aggregate.open_set = &StateReader::count;
  return aggregate;
}

Aggregate bind_uniq_up_to(const AggregateCall& call) {
  const std::uint64_t most = call.count_parameter(0, 0, 100, 5);
  return of_kind(fmt::format("uniqUpTo({})", most),
                 aggregate_of<BoundedCountStates>(TypeId::kUInt64, call.arguments, most));
}

Aggregate bind_unique_list(const AggregateCall& call) {
  return in_order(
      aggregate_of<UniqueListStates>(DataType::array(call.arguments[0]), call.arguments,
                                     call.count_parameter(0, 1, UINT64_MAX, UINT64_MAX)));
}

Aggregate bind_top(const AggregateCall& call) {
  if (call.arguments.size() > 1)
    call.require(1, call.arguments[1].is_integer(), "a whole number as the weight");
  const std::uint64_t wanted = call.count_parameter(0, 1, 1 << 24, 10);
  const std::uint64_t capacity =
      std::max<std::uint64_t>(1000, wanted * call.count_parameter(1, 1, 1 << 24, 3));
  return of_kind(fmt::format("{} of {}", call.name, capacity),
                 aggregate_of<TopStates>(DataType::array(call.arguments[0]), call.arguments[0],
                                         wanted, capacity));
}

Aggregate bind_entropy(const AggregateCall& call) {
  return aggregate_of<EntropyStates>(TypeId::kFloat64, call.arguments);
}

constexpr auto kDefinitions = std::to_array<AggregateDefinition>({
    {"uniqExact countDistinct", 1, kManyArguments, 0, bind_uniq_exact,
     "The exact number of distinct values. Also count(DISTINCT x).", kNeverNull},
    {"uniqUpTo", 1, kManyArguments, 1, bind_uniq_up_to,
     "uniqUpTo(n)(x): the same, but at most n + 1.", kNeverNull},
    {"groupUniqArray", 1, 1, 1, bind_unique_list,
     "groupUniqArray[(n)](x): the distinct values, or the first n."},
    {"topK", 1, 1, 2, bind_top,
     "topK[(k[, factor])](x): the most frequent values, by a sketch. Ties go by value."},
    {"topKWeighted", 2, 2, 2, bind_top, "topKWeighted[(k[, factor])](x, weight)"},
    {"entropy", 1, kManyArguments, 0, bind_entropy, "Shannon's entropy, in bits."},
});

}  // namespace

AggregateFamily distinct_aggregates() { return {"Distinct values", kDefinitions}; }

Aggregate bind_distinct(const AggregateName& name, std::span<const DataType> arguments,
                        const Settings& settings) {
  check_argument_count(name.name + "Distinct", arguments.size(), 1, kAnyNumber);
  const auto inner = std::make_shared<const Aggregate>(bind_aggregate(name, arguments, settings));
  Aggregate outer = aggregate_of<DistinctStates>(inner->result,
                                                 Types(arguments.begin(), arguments.end()), *inner);
  outer.depends_on_order = inner->depends_on_order;
  if (!inner->depends_on_order) outer.over_distinct_rows = inner;
  outer.state_kind = inner->state_kind + " distinct";
  for (const DataType& type : arguments) outer.state_kind += ", " + stored_form(type).name();
  outer.state_arguments.assign(arguments.begin(), arguments.end());
  return outer;
}

}  // namespace tallystick
