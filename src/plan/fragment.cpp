// Values may share parts, and lie thousands deep. So they go in a table, each after those that it
// needs, and all else refers to them by number.

#include "plan/fragment.h"

#include <unordered_map>

#include "aggregates/origin.h"
#include "column/message.h"
#include "column/packed_rows.h"
#include "functions/origin.h"
#include "functions/row_aggregate.h"

namespace tallystick {

auto fields(MaybeConst<CallOrigin> auto& it) {
  return std::tie(it.maker, it.function, it.arguments, it.lambda, it.parameters, it.types,
                  it.settings, it.mode, it.aggregate, it.earlier);
}
auto fields(MaybeConst<AggregateOrigin> auto& it) {
  return std::tie(it.maker, it.function.name, it.function.parameters, it.types, it.settings,
                  it.inner, it.has_exact, it.total, it.sealing);
}
auto fields(MaybeConst<RowAggregate> auto& it) {
  return std::tie(it.aggregate, it.name, it.has_arrays);
}
auto fields(MaybeConst<Expression> auto& it) {
  return std::tie(it.kind, it.type, it.name, it.column, it.value, it.arguments, it.computation);
}
auto fields(MaybeConst<Computed> auto& it) { return std::tie(it.column, it.value); }
auto fields(MaybeConst<FilterStep> auto& it) { return std::tie(it.condition); }
auto fields(MaybeConst<ProjectStep> auto& it) { return std::tie(it.columns); }
auto fields(MaybeConst<UnnestStep> auto& it) { return std::tie(it.arrays, it.keeps_empty); }
auto fields(MaybeConst<JoinStep::Key> auto& it) { return std::tie(it.left, it.right, it.column); }
auto fields(MaybeConst<JoinStep> auto& it) {
  return std::tie(it.keys, it.conditions, it.keeps_left, it.keeps_right, it.fills_nulls, it.matches,
                  it.nearest_of, it.nearest);
}
auto fields(MaybeConst<AggregateStep::Call> auto& it) {
  return std::tie(it.column, it.arguments, it.aggregate, it.function);
}
auto fields(MaybeConst<GroupingSet> auto& it) { return std::tie(it.absent, it.labels); }
auto fields(MaybeConst<AggregateStep> auto& it) {
  return std::tie(it.keys, it.calls, it.sets, it.labels, it.merges_table,
                  it.has_groups_within_splits);
}
auto fields(MaybeConst<SortStep::Key> auto& it) {
  return std::tie(it.column, it.descending, it.nulls_first);
}
auto fields(MaybeConst<SortStep> auto& it) { return std::tie(it.keys); }
auto fields(MaybeConst<LimitStep> auto& it) {
  return std::tie(it.offset, it.count, it.ties, it.by);
}
auto fields(MaybeConst<Fragment> auto& it) { return std::tie(it.steps, it.columns); }
auto fields(MaybeConst<Work::HeldRows> auto& it) { return std::tie(it.columns, it.packed); }
auto fields(MaybeConst<Work> auto& it) {
  return std::tie(it.kind, it.head, it.request.columns, it.request.ids, it.request.filter,
                  it.fragments, it.key_count, it.held, it.table);
}

namespace {

/// Each task has to index a set again.
constexpr std::size_t kLargestSet = 10'000'000;

enum class Entry : std::uint8_t { kSettings, kComputation, kExpression };

using ComputationPtr = std::shared_ptr<const Computation>;

struct Table {
  bool is_trial = false;  ///< It leaves out the rows of sets.
  bool is_whole = true;
  Packer entries;
  std::unordered_map<const void*, std::size_t> numbers = {{nullptr, 0}};
};

class PlanPacker : public Packer {
 public:
  explicit PlanPacker(Table& table) : table_(table) {}

  void put(const Settings* const* settings) {
    refer(*settings, Entry::kSettings, [&](PlanPacker& entry) { pack(entry, **settings); });
  }
  void put(const ExpressionPtr* value) {
    refer(value->get(), Entry::kExpression, [&](PlanPacker& entry) { pack(entry, **value); });
  }
  void put(const ComputationPtr* computation) {
    refer(computation->get(), Entry::kComputation, [&](PlanPacker& entry) {
      const CallOrigin* origin = (*computation)->origin.get();
      // A task that is run again must give the same. materialize() only poses as random.
      if (!require(origin != nullptr &&
                   (!(*computation)->is_random || origin->function == "materialize")))
        return;
      pack(entry, *origin);
      if (origin->set && require(origin->set->size() <= kLargestSet) && !table_.is_trial)
        entry.add_set(*origin->set, origin->types);
    });
  }
  template <typename T>
  void put(const std::shared_ptr<const T>* part) {
    pack(*this, *part != nullptr);
    if (*part) pack(*this, **part);
  }
  void put(const Aggregate* aggregate) {
    if (require(aggregate->origin != nullptr)) pack(*this, *aggregate->origin, aggregate->result);
  }

 private:
  bool require(bool holds) {
    table_.is_whole = table_.is_whole && holds;
    return holds;
  }

  template <typename Write>
  void refer(const void* thing, Entry kind, const Write& write) {
    if (!table_.numbers.contains(thing)) {
      PlanPacker entry(table_);
      write(entry);
      pack(table_.entries, kind);
      table_.entries.add(entry.bytes());
      table_.numbers.emplace(thing, table_.numbers.size());
    }
    pack(*this, table_.numbers.at(thing));
  }

  void add_set(const KeyIndex& set, std::span<const DataType> types) {
    std::vector<Column> columns = columns_for(types);
    BatchPacker packer;
    Bytes rows;
    Batch batch;
    for (std::size_t first = 0; first < set.size(); first += batch.rows) {
      batch.rows = std::min(kBatchRows, set.size() - first);
      set.read(first, batch.rows, columns);
      view_columns(columns, batch);
      packer.append(batch, rows);
    }
    pack(*this, std::string_view(rows));
  }

  Table& table_;
};

class PlanUnpacker : public Unpacker {
 public:
  PlanUnpacker(std::string_view bytes, std::deque<Settings>& settings) : Unpacker(bytes) {
    for (const auto count = unpacked<std::size_t>(*this); entries_.size() < count;) {
      const auto kind = unpacked<Entry>(*this);
      if (kind == Entry::kSettings) {
        entries_.push_back({.settings = &settings.emplace_back(unpacked<Settings>(*this))});
      } else if (kind == Entry::kComputation) {
        entries_.push_back({.computation = take_computation()});
      } else {
        entries_.push_back({.value = take_value()});
      }
    }
  }

  void get(const Settings** settings) { *settings = referred().settings; }
  void get(ExpressionPtr* value) { *value = referred().value; }
  void get(ComputationPtr* computation) { *computation = referred().computation; }
  template <typename T>
  void get(std::shared_ptr<const T>* part) {
    if (unpacked<bool>(*this)) *part = std::make_shared<const T>(unpacked<T>(*this));
  }
  void get(Aggregate* aggregate) {
    *aggregate = bind_again(unpacked<AggregateOrigin>(*this));
    aggregate->result = unpacked<DataType>(*this);
  }

 private:
  struct Thing {
    const Settings* settings = nullptr;
    ComputationPtr computation;
    ExpressionPtr value;
  };

  const Thing& referred() { return entries_.at(unpacked<std::size_t>(*this)); }

  ComputationPtr take_computation() {
    auto origin = unpacked<CallOrigin>(*this);
    if (origin.maker == CallOrigin::Maker::kSetLookup) {
      const std::shared_ptr<KeyIndex> set = KeyIndex::make(origin.types);
      BatchUnpacker unpacker(origin.types);
      Buffer<std::uint32_t> numbers(kBatchRows);
      for (auto rows = unpacked<std::string_view>(*this); !rows.empty();)
        set->number(unpacker.take(rows).columns, numbers.data());
      origin.set = set;
    }
    return make_again(std::move(origin));
  }

  ExpressionPtr take_value() {
    auto it = unpacked<Expression>(*this);
    if (it.is_column()) return make_column(it.column, it.type, it.name);
    if (it.is_literal()) return make_literal(it.value, it.type);
    return make_computed(it.name, it.type, it.arguments, it.computation);
  }

  std::vector<Thing> entries_ = {{}};
};

template <typename T>
bool can_pack(const T& thing) {
  Table table{.is_trial = true};
  PlanPacker out(table);
  pack(out, thing);
  return table.is_whole;
}

}  // namespace

bool can_send(const ExpressionPtr& value) { return can_pack(value); }

bool can_send(const Fragment::Step& step) { return can_pack(step); }

std::string pack_work(const Work& work) {
  Table table;
  PlanPacker out(table);
  pack(out, work);
  expect(table.is_whole);
  return packed(table.numbers.size()) + table.entries.bytes() + out.bytes();
}

Work unpack_work(std::string_view bytes, std::deque<Settings>& settings) {
  PlanUnpacker in(bytes, settings);
  return unpacked<Work>(in);
}

}  // namespace tallystick
