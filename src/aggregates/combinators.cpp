#include "aggregates/combinators.h"

#include <algorithm>
#include <array>

#include "aggregates/library.h"
#include "aggregates/origin.h"
#include "aggregates/whole_states.h"
#include "base/query_context.h"
#include "base/text.h"
#include "column/selection.h"

namespace tallystick {
namespace {

using Types = std::span<const DataType>;

/// Leaves all to the states within.
class WrappedStates : public AggregateStates {
 public:
  explicit WrappedStates(const Aggregate& inner) : inner_(inner.make_states()) {}

  void resize(std::size_t group_count) override { inner_->resize(group_count); }
  void update(std::span<const Vector> arguments, std::span<const GroupId> groups) override {
    inner_->update(arguments, groups);
  }
  void absorb(std::span<const Summary> summaries, std::span<const GroupId> groups) override {
    inner_->absorb(summaries, groups);
  }
  void merge(const AggregateStates& other, std::span<const GroupId> targets) override {
    inner_->merge(*static_cast<const WrappedStates&>(other).inner_, targets);
  }
  void write(std::size_t group, StateWriter& out) const override { inner_->write(group, out); }
  void read(GroupId group, StateReader& in) override { inner_->read(group, in); }
  void finish(std::size_t first, std::size_t count, Column& out) const override {
    inner_->finish(first, count, out);
  }

 protected:
  [[nodiscard]] WholeStates* whole_inner() const { return WholeStates::of(*inner_); }

 private:
  std::unique_ptr<AggregateStates> inner_;
};

/// `inner`, with its states wrapped in `States(inner, arguments...)`.
template <typename States, typename... Arguments>
Aggregate wrap(const Aggregate& inner, const Arguments&... arguments) {
  Aggregate outer = inner;
  outer.make_states = [inner = std::make_shared<const Aggregate>(inner), arguments...] {
    return std::make_unique<States>(*inner, arguments...);
  };
  outer.takes_summaries = false;
  outer.over_distinct_rows = nullptr;
  outer.unpacking.reset();
  outer.origin = nullptr;
  return outer;
}

/// Some rows of a batch, with their groups.
struct ChosenRows {
  void apply(std::span<const Vector> all_arguments, std::span<const GroupId> all_groups,
             bool has_nulls) {
    rooms.resize(all_arguments.size());
    arguments.assign(all_arguments.begin(), all_arguments.end());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (!has_nulls) arguments[i].nulls = nullptr;
      arguments[i] = selection.apply(arguments[i], rooms[i]);
    }
    // The kernel reads past the end, which a caller's groups need not allow.
    padded_groups.clear();
    padded_groups.append(all_groups);
    selection.apply(padded_groups.data(), groups);
  }

  Selection selection;
  std::vector<Selection::Room> rooms;
  std::vector<Vector> arguments;
  Buffer<GroupId> padded_groups;
  Buffer<GroupId> groups;
};

class SkipNullsStates final : public WrappedStates, public WholeStates {
 public:
  SkipNullsStates(const Aggregate& inner, IfEmpty if_empty)
      : WrappedStates(inner), if_empty_(if_empty), default_(default_value(inner.result)) {}

  void resize(std::size_t group_count) override {
    WrappedStates::resize(group_count);
    is_empty_.resize(group_count, 1);
  }

  void update(std::span<const Vector> arguments, std::span<const GroupId> groups) override {
    if (merge_nulls(arguments, has_null_)) {
      chosen_.selection.choose(has_null_, true);
      if (chosen_.selection.size() == 0) return;
      chosen_.apply(arguments, groups, false);
      arguments = chosen_.arguments;
      groups = chosen_.groups;
    }
    mark(groups);
    WrappedStates::update(arguments, groups);
  }

  void absorb(std::span<const Summary> summaries, std::span<const GroupId> groups) override {
    mark(groups);
    WrappedStates::absorb(summaries, groups);
  }

  void merge(const AggregateStates& other, std::span<const GroupId> targets) override {
    const auto& source = static_cast<const SkipNullsStates&>(other);
    for (std::size_t i = 0; i < targets.size(); ++i) is_empty_[targets[i]] &= source.is_empty_[i];
    WrappedStates::merge(other, targets);
  }

  void write(std::size_t group, StateWriter& out) const override {
    out.natural(is_empty_[group]);
    if (is_empty_[group] == 0) WrappedStates::write(group, out);
  }

  void read(GroupId group, StateReader& in) override {
    if (in.flag()) return;
    is_empty_[group] = 0;
    WrappedStates::read(group, in);
  }

  [[nodiscard]] bool are_whole() const override { return whole_inner() != nullptr; }

  void give(std::size_t first, std::span<Int128> numbers) const override {
    whole_inner()->give(first, numbers);
    for (Int128& number : numbers) number = is_empty_[first++] != 0 ? kNoRows : number;
  }

  void take(std::span<Int128> numbers, const GroupId* groups) override {
    for (std::size_t i = 0; i < numbers.size(); ++i)
      numbers[i] == kNoRows ? void(numbers[i] = 0) : void(is_empty_[groups[i]] = 0);
    whole_inner()->take(numbers, groups);
  }

  void finish(std::size_t first, std::size_t count, Column& out) const override {
    WrappedStates::finish(first, count, out);
    if (if_empty_ == IfEmpty::kNull) add_flags(is_empty_.data() + first, {out.edit_nulls(), count});
    if (if_empty_ != IfEmpty::kDefault) return;
    Column results(out.physical());
    for (std::size_t i = 0; i < count; ++i)
      is_empty_[first + i] != 0 ? results.append(default_) : results.append(out.view().slice(i, 1));
    out = std::move(results);
  }

 private:
  void mark(std::span<const GroupId> groups) {
    std::uint8_t* is_empty = is_empty_.data();
    for (const GroupId group : groups) is_empty[group] = 0;
  }

  IfEmpty if_empty_;
  Value default_;
  Buffer<std::uint8_t> is_empty_;
  Buffer<std::uint8_t> has_null_;
  ChosenRows chosen_;
};

class IfStates final : public WrappedStates {
 public:
  using WrappedStates::WrappedStates;

  void update(std::span<const Vector> arguments, std::span<const GroupId> groups) override {
    chosen_.selection.choose_true(arguments.back());
    if (chosen_.selection.size() == 0) return;
    chosen_.apply(arguments.first(arguments.size() - 1), groups, true);
    WrappedStates::update(chosen_.arguments, chosen_.groups);
  }

 private:
  ChosenRows chosen_;
};

class ArrayStates final : public WrappedStates {
 public:
  ArrayStates(const Aggregate& inner, const std::vector<DataType>& types)
      : WrappedStates(inner), arrays_(types) {}

  void update(std::span<const Vector> arguments, std::span<const GroupId> groups) override {
    arrays_.for_each_batch(arguments, [&](std::span<const Vector> elements,
                                          std::span<const std::uint32_t> rows) {
      groups_.resize(rows.size());
      std::ranges::transform(rows, groups_.begin(), [&](std::uint32_t row) { return groups[row]; });
      WrappedStates::update(elements, groups_);
    });
  }

 private:
  ParallelArrays arrays_;
  Buffer<GroupId> groups_;
};

class SealingStates final : public WrappedStates {
 public:
  SealingStates(const Aggregate& inner, Sealing sealing)
      : WrappedStates(inner), kind_(inner.state_kind), sealing_(sealing) {}

  void finish(std::size_t first, std::size_t count, Column& out) const override {
    if (const WholeStates* whole = whole_inner(); whole != nullptr && sealing_ == Sealing::kBare)
      return whole->write_bare(first, count, out);
    auto* values = out.overwrite<std::string_view>(count);
    StateWriter states;
    for (std::size_t i = 0; i < count; states.clear()) {
      if (sealing_ != Sealing::kBare) {
        write(first + i, states);
        values[i++] = seal_state(states.bytes(), kind_, out.arena());
        continue;
      }
      // Most are a few bytes long, so they are copied many at once.
      std::array<std::size_t, 256> ends{};
      std::size_t some = 0;
      for (; some < std::min(ends.size(), count - i) && states.bytes().size() < 4096; ++some) {
        write(first + i + some, states);
        ends[some] = states.bytes().size();
      }
      const char* all = out.arena().copy(states.bytes()).data();
      for (std::size_t start = 0; const std::size_t end : std::span(ends).first(some)) {
        values[i++] = {all + start, end - start};
        start = end;
      }
    }
  }

 private:
  std::string kind_;
  Sealing sealing_;
};

/// Nothing for NULL and for the default of the type.
std::optional<std::string_view> state_at(const Vector& states, std::size_t row,
                                         std::string_view kind, Sealing sealing) {
  const std::string_view value = states.as<std::string_view>()[row];
  if (sealing == Sealing::kBare) return value;
  if (states.is_null(row) || value == kStateOfNoRows) return std::nullopt;
  return unseal_state(value, kind);
}

class MergingStates final : public WrappedStates {
 public:
  MergingStates(const Aggregate& inner, Sealing sealing)
      : WrappedStates(inner), kind_(inner.state_kind), sealing_(sealing) {}

  void update(std::span<const Vector> arguments, std::span<const GroupId> groups) override {
    if (WholeStates* whole = whole_inner(); whole != nullptr && sealing_ == Sealing::kBare)
      return whole->read_bare(arguments[0], groups);
    for (std::size_t row = 0; row < groups.size(); ++row) {
      if (row % 64 == 0) check_cancelled();
      if (const auto state = state_at(arguments[0], row, kind_, sealing_))
        load(groups[row], *state);
    }
  }

 private:
  std::string kind_;
  Sealing sealing_;
};

void unpack_sets(const Aggregate& maker, Sealing sealing, std::span<const Vector> arguments,
                 const VisitElements& visit) {
  Column members(Physical::kString);
  Buffer<std::uint32_t> rows;
  const auto flush = [&] {
    check_cancelled();
    if (!rows.empty()) visit(std::array{members.view()}, rows);
    members.clear();
    rows.clear();
  };
  for (std::uint32_t row = 0; row < arguments[0].size; ++row) {
    const auto state = state_at(arguments[0], row, maker.state_kind, sealing);
    if (!state) continue;
    StateReader in(*state);
    for (std::size_t left = maker.open_set(in); left > 0; --left) {
      *members.extend<std::string_view>(1) = in.text();
      rows.push_back(row);
      if (rows.size() == kBatchRows) flush();
    }
    StateReader::require(in.is_at_end());
  }
  flush();
}

Aggregate bind_if(const AggregateName& name, Types arguments, const Settings& settings) {
  if (arguments.empty() || arguments.back().physical() != Physical::kUInt8) {
    fail(ErrorCode::kIllegalArgumentType, "The last argument of {}If must be a condition.",
         name.name);
  }
  const Aggregate inner = bind_aggregate(name, arguments.first(arguments.size() - 1), settings);
  Aggregate outer = wrap<IfStates>(inner);
  // A UInt8 has several ways to be true, which would make distinct rows of equal ones.
  if (inner.over_distinct_rows && !inner.unpacking && arguments.back().id == TypeId::kBool) {
    outer.over_distinct_rows =
        std::make_shared<const Aggregate>(wrap<IfStates>(*inner.over_distinct_rows));
  }
  return outer;
}

template <IfEmpty kIfEmpty>
Aggregate bind_or(const AggregateName& name, Types arguments, const Settings& settings) {
  // Rows that -If leaves out do not count, whichever suffix comes first.
  if (name.name.ends_with("If")) {
    const std::string stem = name.name.substr(0, name.name.size() - 2);
    return bind_if({stem + (kIfEmpty == IfEmpty::kNull ? "OrNull" : "OrDefault"), name.parameters},
                   arguments, settings);
  }
  const Aggregate inner = bind_aggregate(name, arguments, settings);
  Aggregate outer = skip_nulls(inner, inner.result.can_be_null() ? kIfEmpty : IfEmpty::kDefault);
  outer.state_kind += " or else";
  return outer;
}

Aggregate bind_sealing(const AggregateName& name, Types arguments, const Settings& settings) {
  Aggregate outer = giving_states(bind_aggregate(name, arguments, settings));
  outer.result = DataType::nested(TypeId::kAggregateFunction, {arguments.begin(), arguments.end()});
  for (DataType& part : outer.result.parts) part.low_cardinality = false;
  outer.result.function = name.text();
  return outer;
}

Aggregate bind_merge(const AggregateName& name, Types arguments, const Settings& settings) {
  check_argument_count(name.name + "Merge", arguments.size(), 1, 1);
  const DataType& state = arguments[0];
  if (!state.is_state()) {
    fail(ErrorCode::kIllegalArgumentType,
         "{0}Merge needs a state, as {0}State gives, but its argument is {1}.{2}", name.name,
         state.name(),
         state.is_string() ? " A file's column must be declared as AggregateFunction(...)." : "");
  }
  const Aggregate own = bind_state(state, settings);
  const AggregateName maker = AggregateName::parse(state.function);
  const bool is_maker = equal_ignoring_case(name.name, maker.name);
  // A level does not shape the state, so without one it is the median that is asked for.
  const bool has_level =
      (name.name.starts_with("quantile") && !name.name.starts_with("quantiles")) ||
      name.name.starts_with("median");
  const Aggregate inner =
      bind_aggregate(is_maker && name.parameters.empty() && !has_level ? maker : name,
                     is_maker ? state.parts : own.state_arguments, settings);
  if (inner.state_kind != own.state_kind) {
    fail(ErrorCode::kIllegalArgumentType, "{}Merge cannot read a state of {}.", name.name,
         printable(state.function));
  }
  return merging_states(inner);
}

Aggregate bind_merge_state(const AggregateName& name, Types arguments, const Settings& settings) {
  Aggregate outer = giving_states(bind_merge(name, arguments, settings));
  outer.result = arguments[0].plain();
  return outer;
}

Aggregate bind_simple_state(const AggregateName& name, Types arguments, const Settings& settings) {
  // Those whose result, given to them again, carries on as their state would.
  constexpr auto kSimple = std::to_array<std::string_view>(
      {"any", "anyLast", "min", "max", "sum", "sumWithOverflow", "groupBitAnd", "groupBitOr",
       "groupBitXor", "sumMap", "minMap", "maxMap", "groupArrayArray", "groupArrayLastArray",
       "groupUniqArrayArray"});
  if (std::ranges::none_of(kSimple, [&](std::string_view simple) {
        return equal_ignoring_case(simple, name.name);
      })) {
    fail(ErrorCode::kBadArguments,
         "The result of {0} cannot be aggregated again, so it has no -SimpleState. Use {0}State.",
         name.name);
  }
  Aggregate aggregate = bind_aggregate(name, arguments, settings);
  if (!aggregate.result.is_state()) aggregate.result.function = name.text();
  aggregate.over_distinct_rows = nullptr;
  return aggregate;
}

constexpr auto kCombinators = std::to_array<Combinator>({
    {"If", bind_if, "Takes a last argument, and only the rows where that is true."},
    {"Array", bind_array, "Takes arrays, and aggregates their elements."},
    {"Map", bind_by_key, "Takes a map, and aggregates the values of each key."},
    {"ForEach", bind_for_each, "Takes arrays, and aggregates the elements at each position."},
    {"Distinct", bind_distinct, "Takes each distinct row once. Also written f(DISTINCT x)."},
    {"OrNull", bind_or<IfEmpty::kNull>, "NULL if there was no row."},
    {"OrDefault", bind_or<IfEmpty::kDefault>, "0, or the like, if there was no row."},
    {"MergeState", bind_merge_state, "Merges states into a state."},
    {"SimpleState", bind_simple_state, "The result, as a SimpleAggregateFunction."},
    {"State", bind_sealing, "The state, as an AggregateFunction."},
    {"Merge", bind_merge, "Merges states, and gives the result."},
});

}  // namespace

std::span<const Combinator> combinators() { return kCombinators; }

Aggregate skip_nulls(const Aggregate& inner, IfEmpty if_empty) {
  Aggregate outer = wrap<SkipNullsStates>(inner, if_empty);
  outer.result = inner.result.or_null(if_empty == IfEmpty::kNull);
  outer.takes_summaries = inner.takes_summaries;
  outer.open_set = nullptr;
  if (inner.open_set && if_empty == IfEmpty::kInnerResult)
    outer.open_set = [open = inner.open_set](StateReader& in) { return in.flag() ? 0 : open(in); };
  if (inner.over_distinct_rows && !inner.unpacking)
    outer.over_distinct_rows =
        std::make_shared<const Aggregate>(skip_nulls(*inner.over_distinct_rows, if_empty));
  return outer;
}

Aggregate giving_states(const Aggregate& inner, Sealing sealing) {
  Aggregate outer = wrap<SealingStates>(inner, sealing);
  outer.result = TypeId::kString;
  outer.open_set = nullptr;
  outer.takes_summaries = inner.takes_summaries;
  return with_origin(
      std::move(outer),
      {.maker = AggregateOrigin::Maker::kGivingStates, .inner = inner.origin, .sealing = sealing});
}

Aggregate merging_states(const Aggregate& inner, Sealing sealing) {
  Aggregate outer = wrap<MergingStates>(inner, sealing);
  if (inner.open_set) {
    outer.over_distinct_rows = std::make_shared<const Aggregate>(count_rows());
    outer.unpacking = {{TypeId::kString}, std::bind_front(unpack_sets, inner, sealing)};
  }
  return with_origin(
      std::move(outer),
      {.maker = AggregateOrigin::Maker::kMergingStates, .inner = inner.origin, .sealing = sealing});
}

std::vector<DataType> element_types(std::string_view function, Types arguments) {
  check_argument_count(function, arguments.size(), 1, kAnyNumber);
  std::vector<DataType> types;
  for (const DataType& type : arguments) {
    if (!type.is_array())
      fail(ErrorCode::kIllegalArgumentType, "{} needs arrays, but an argument is {}.", function,
           type.name());
    types.push_back(type.parts[0]);
  }
  return types;
}

void ParallelArrays::for_each_batch(std::span<const Vector> arguments, const VisitElements& visit) {
  const Buffer<std::uint32_t>& rows = arrays_[0].rows;
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    arrays_[i].unpack(types_[i], arguments[i]);
    if (!std::ranges::equal(arrays_[i].rows, rows))
      fail(ErrorCode::kBadArguments, "The arrays of a row must be equally long.");
  }
  std::vector<Vector> elements;
  for (std::size_t first = 0; first < rows.size(); first += kBatchRows) {
    check_cancelled();
    const std::size_t count = std::min(kBatchRows, rows.size() - first);
    elements.clear();
    for (const Elements& array : arrays_) {
      for (const Column& part : array.parts) elements.push_back(part.view().slice(first, count));
    }
    visit(elements, {&rows[first], count});
  }
}

Aggregate bind_array(const AggregateName& name, Types arguments, const Settings& settings) {
  const std::vector<DataType> elements = element_types(name.name + "Array", arguments);
  const std::vector arrays(arguments.begin(), arguments.end());
  const Aggregate inner = bind_aggregate(name, elements, settings);
  Aggregate outer = wrap<ArrayStates>(inner, arrays);
  if (inner.over_distinct_rows && !inner.unpacking) {
    outer.over_distinct_rows = inner.over_distinct_rows;
    outer.unpacking = {elements,
                       [arrays](std::span<const Vector> rows, const VisitElements& visit) {
                         ParallelArrays(arrays).for_each_batch(rows, visit);
                       }};
  }
  return outer;
}

}  // namespace tallystick
