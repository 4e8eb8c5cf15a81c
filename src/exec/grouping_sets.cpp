#include <numeric>

#include "column/encoding.h"
#include "exec/aggregation.h"
#include "exec/fork.h"
#include "formats/range_scan.h"

namespace tallystick {
namespace {

class GroupingSets final : public BlockingStage {
 public:
  GroupingSets(const AggregationPlan& plan, std::span<const GroupingSet> sets,
               QueryContext& context)
      : all_columns_(plan.input.size()) {
    std::iota(all_columns_.begin(), all_columns_.end(), 0);
    for (const std::size_t key : plan.keys) key_types_.push_back(plan.input[key]);
    for (const auto& [absent, labels] : sets) {
      AggregationPlan own{plan.input, {}, plan.calls};
      for (std::size_t i = 0; i < plan.keys.size(); ++i) {
        if ((absent >> i & 1) == 0) own.keys.push_back(plan.keys[i]);
      }
      sets_.push_back({{absent, labels}, make_aggregation(own, context, sets.size()), nullptr});
    }
  }

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator*) override {
    std::vector<Fork::Branch> branches;
    for (const Set& set : sets_)
      branches.push_back({all_columns_, set.stage->make_operator(nullptr)});
    return std::make_unique<Fork>(std::move(branches));
  }

  [[nodiscard]] std::unique_ptr<Scan> finish() override {
    std::vector<std::pair<const Set*, std::size_t>> splits;
    for (Set& set : sets_) {
      set.result = set.stage->finish();
      for (std::size_t split = 0; split < set.result->split_count(); ++split)
        splits.emplace_back(&set, split);
    }
    return make_scan(splits.size(), [this, splits](std::size_t i, const BatchSink& sink) {
      return read(*splits[i].first, splits[i].second, sink);
    });
  }

  [[nodiscard]] std::string remark() const override {
    std::string text;
    for (const Set& set : sets_) text += (text.empty() ? "" : " | ") + set.stage->remark();
    return text;
  }

 private:
  struct Set : GroupingSet {
    std::shared_ptr<BlockingStage> stage;
    std::unique_ptr<Scan> result;
  };

  [[nodiscard]] bool read(const Set& set, std::size_t split, const BatchSink& sink) const {
    std::vector<Column> constants = columns_for(key_types_);
    for (std::size_t i = 0; i < constants.size(); ++i)
      constants[i].append(default_value(key_types_[i]));
    for (const std::uint64_t label : set.labels)
      constants.emplace_back(Physical::kUInt64).append(label);
    const std::uint64_t id = new_dictionary_id();
    Batch whole;
    return set.result->make_reader()->read(split, [&](const Batch& batch) {
      whole = batch;
      for (std::size_t i = 0; i < key_types_.size(); ++i) {
        if ((set.absent >> i & 1) != 0)
          whole.columns.insert(whole.columns.begin() + i,
                               constants[i].view().repeated(batch.rows, id));
      }
      for (const Column& label : std::span(constants).last(set.labels.size()))
        whole.columns.push_back(label.view().repeated(batch.rows, id));
      return sink(whole);
    });
  }

  std::vector<std::size_t> all_columns_;
  std::vector<DataType> key_types_;
  std::vector<Set> sets_;
};

}  // namespace

std::shared_ptr<BlockingStage> make_grouping_sets(const AggregationPlan& plan,
                                                  std::span<const GroupingSet> sets,
                                                  QueryContext& context) {
  return std::make_shared<GroupingSets>(plan, sets, context);
}

}  // namespace tallystick
