// Aggregates that apply another to each key of a map, or to each position of an array.
#include <algorithm>
#include <array>

#include "aggregates/combinators.h"
#include "aggregates/grouped_values.h"
#include "aggregates/library.h"
#include "column/decimal.h"

namespace tallystick {
namespace {

using Types = std::vector<DataType>;

enum class Shape : std::uint8_t {
  kMap,        ///< A map, to a map.
  kPositions,  ///< Arrays, to an array. The key is the position.
  kArrays,     ///< An array of keys and some of values, each with its own aggregate, to a tuple.
};

struct KeyedPlan {
  Shape shape;
  Types arguments;
  DataType key;
  std::vector<Aggregate> inner;
  bool drops_zeros = false;
};

/// Each key of each group is a group of the inner aggregates.
class KeyedStates final : public AggregateStates {
 public:
  explicit KeyedStates(std::shared_ptr<const KeyedPlan> plan)
      : plan_(std::move(plan)), arrays_(plan_->arguments), encoder_({&plan_->key, 1}) {
    for (const Aggregate& inner : plan_->inner) inner_.push_back(inner.make_states());
  }

  void resize(std::size_t group_count) override { keys_.resize(group_count); }

  void update(std::span<const Vector> arguments, std::span<const GroupId> groups) override {
    std::size_t last_row = SIZE_MAX;
    std::uint64_t position = 0;
    arrays_.for_each_batch(arguments, [&](std::span<const Vector> elements,
                                          std::span<const std::uint32_t> rows) {
      groups_.resize(rows.size());
      positions_.resize(rows.size());
      for (std::size_t i = 0; i < rows.size(); ++i) {
        groups_[i] = groups[rows[i]];
        position = positions_[i] = std::exchange(last_row, rows[i]) == rows[i] ? position + 1 : 0;
      }
      const bool has_keys = plan_->shape != Shape::kPositions;
      const Vector keys =
          has_keys ? elements[0] : Vector{Physical::kUInt64, rows.size(), positions_.data()};
      const std::span<const std::uint32_t> entries =
          keys_.number(encoder_.encode({&keys, 1}), groups_);
      for (std::size_t i = 0; i < inner_.size(); ++i) {
        inner_[i]->resize(keys_.size());
        inner_[i]->update(has_keys ? elements.subspan(i + 1, 1) : elements, entries);
      }
    });
  }

  void write(std::size_t group, StateWriter& out) const override {
    out.natural(keys_.size_of(group));
    for (const std::uint32_t entry : sorted_entries(group)) {
      out.text(keys_.value(entry));
      for (const auto& inner : inner_) inner->write(entry, out);
    }
  }

  void read(GroupId group, StateReader& in) override {
    for (std::size_t left = in.count(); left > 0; --left) {
      const std::uint32_t entry = keys_.number(in.text(), group);
      for (const auto& inner : inner_) {
        inner->resize(keys_.size());
        inner->read(entry, in);
      }
    }
  }

  void finish(std::size_t first, std::size_t count, Column& out) const override {
    out.clear();
    std::vector<Column> results;
    for (const Aggregate& inner : plan_->inner) results.emplace_back(inner.result.physical());
    for (std::size_t group = first; group < first + count; ++group)
      out.push(std::string_view(result_of(group, results)));
  }

 private:
  [[nodiscard]] BudgetVector<std::uint32_t> sorted_entries(std::size_t group) const {
    BudgetVector<std::uint32_t> entries = keys_.entries_of(group);
    std::ranges::sort(entries, {}, [&](std::uint32_t entry) { return keys_.value(entry); });
    return entries;
  }

  [[nodiscard]] Bytes result_of(std::size_t group, std::span<Column> results) const {
    const bool is_tuple = plan_->shape == Shape::kArrays;
    std::vector<Bytes> arrays(is_tuple ? inner_.size() + 1 : 1);
    for (const std::uint32_t entry : sorted_entries(group)) {
      for (std::size_t i = 0; i < inner_.size(); ++i) inner_[i]->finish(entry, 1, results[i]);
      if (plan_->drops_zeros && std::ranges::all_of(results, is_zero)) continue;
      for (Bytes& array : arrays) array += kOneMore;
      if (plan_->shape != Shape::kPositions) arrays[0] += keys_.value(entry);
      for (std::size_t i = 0; i < inner_.size(); ++i) {
        const DataType& type = plan_->inner[i].result;
        encode_value(is_tuple ? type.plain() : type, results[i].view(), 0,
                     arrays[is_tuple ? i + 1 : 0]);
      }
    }
    Bytes result;
    for (const Bytes& array : arrays) (result += array) += kNoMore;
    return result;
  }

  static bool is_zero(const Column& result) {
    const Vector value = result.view();
    return dispatch(value.physical, [&]<typename T>() {
      if constexpr (kIsString<T>) {
        return from_wide_decimal(*value.as<T>()) == 0;
      } else {
        return *value.as<T>() == 0;
      }
    });
  }

  std::shared_ptr<const KeyedPlan> plan_;
  std::vector<std::unique_ptr<AggregateStates>> inner_;
  GroupedValues keys_;
  ParallelArrays arrays_;
  RowEncoder encoder_;
  Buffer<GroupId> groups_;
  Buffer<std::uint64_t> positions_;
};

Aggregate keyed(DataType result, const KeyedPlan& plan) {
  Aggregate aggregate =
      aggregate_of<KeyedStates>(std::move(result), std::make_shared<const KeyedPlan>(plan));
  aggregate.depends_on_order = plan.inner[0].depends_on_order;
  aggregate.state_kind =
      plan.inner[0].state_kind +
      (plan.shape == Shape::kPositions ? " for each" : " by " + stored_form(plan.key).name());
  aggregate.state_arguments = plan.arguments;
  return aggregate;
}

/// sumMap and its like.
Aggregate bind_mapped(const AggregateCall& call) {
  const AggregateName name{std::string(call.name.substr(0, 3))};
  if (call.arguments.size() == 1) return bind_by_key(name, call.arguments, call.settings);
  const Types elements = element_types(call.name, call.arguments);
  KeyedPlan plan{Shape::kArrays, call.arguments, elements[0], {}, name.name == "sum"};
  Types fields = {DataType::array(plan.key)};
  for (const DataType& element : std::span(elements).subspan(1)) {
    fields.push_back(
        DataType::array(plan.inner.emplace_back(bind_aggregate(name, {&element, 1}, call.settings))
                            .result.plain()));
  }
  return keyed(DataType::tuple(fields), plan);
}

constexpr auto kDefinitions = std::to_array<AggregateDefinition>({
    {"sumMap sumMappedArrays", 1, kManyArguments, 0, bind_mapped,
     "sumMap(keys, values...): (sorted keys, their sums...), without keys whose sums are all 0. Of "
     "a map, a map.",
     kNeverNull},
    {"minMap minMappedArrays", 1, kManyArguments, 0, bind_mapped,
     "The same with the least value of each key.", kNeverNull},
    {"maxMap maxMappedArrays", 1, kManyArguments, 0, bind_mapped,
     "The same with the greatest value of each key.", kNeverNull},
});

}  // namespace

AggregateFamily map_aggregates() { return {"By key", kDefinitions}; }

Aggregate bind_by_key(const AggregateName& name, std::span<const DataType> arguments,
                      const Settings& settings) {
  check_argument_count(name.name + "Map", arguments.size(), 1, 1);
  const DataType& map = arguments[0];
  if (!map.is_map())
    fail(ErrorCode::kIllegalArgumentType, "{}Map needs a map, but its argument is {}.", name.name,
         map.name());
  const Aggregate inner = bind_aggregate(name, {&map.parts[1], 1}, settings);
  return keyed(DataType::nested(TypeId::kMap, {map.parts[0], inner.result}),
               {Shape::kMap, {map}, map.parts[0], {inner}});
}

Aggregate bind_for_each(const AggregateName& name, std::span<const DataType> arguments,
                        const Settings& settings) {
  const Aggregate inner =
      bind_aggregate(name, element_types(name.name + "ForEach", arguments), settings);
  return keyed(DataType::array(inner.result),
               {Shape::kPositions, {arguments.begin(), arguments.end()}, TypeId::kUInt64, {inner}});
}

}  // namespace tallystick
