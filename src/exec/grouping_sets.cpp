#include <numeric>

#include <fmt/format.h>
#include "column/encoding.h"
#include "exec/aggregation.h"
#include "exec/fork.h"
#include "exec/spool.h"
#include "exec/streaming_stages.h"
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

/// Keeps its rows, and groups them for a few sets at a time.
class GroupingSetsInTurns final : public BlockingStage {
 public:
  GroupingSetsInTurns(const AggregationPlan& plan, std::span<const GroupingSet> sets,
                      std::size_t sets_at_once, QueryContext& context)
      : plan_(plan),
        sets_(sets.begin(), sets.end()),
        sets_at_once_(sets_at_once),
        workspace_(std::make_shared<Workspace>(
            context, context.settings().max_bytes_before_external_group_by, 2)),
        rows_(plan.input, workspace_),
        results_(result_types(), workspace_) {}

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator*) override {
    ++feeders_;
    return rows_.make_operator(nullptr);
  }

  [[nodiscard]] std::unique_ptr<Scan> finish() override {
    QueryContext& context = workspace_->context();
    std::vector<std::unique_ptr<Operator>> keepers;
    for (std::size_t first = 0; first < sets_.size(); first += sets_at_once_) {
      const auto turn = std::make_shared<GroupingSets>(
          plan_, std::span(sets_).subspan(first, std::min(sets_at_once_, sets_.size() - first)),
          context);
      Pipeline grouping{"", [&] { return rows_.finish(); }, false, {}};
      if (feeders_ == 1 && plan_.depends_on_order())
        grouping.steps.push_back({"", make_ordering()});
      grouping.steps.push_back({"", turn});
      run_pipeline(grouping, context);

      // All turns write through the same operators, which share out the memory.
      std::size_t used = 0;
      const auto keep = make_stage(false, [&](Operator*) {
        if (used == keepers.size()) keepers.push_back(results_.make_operator(nullptr));
        return make_sink(std::bind_front(&Operator::push, keepers[used++].get()));
      });
      run_pipeline({"", [&] { return turn->finish(); }, false, {{"", keep}}}, context);
    }
    return results_.finish();
  }

  [[nodiscard]] std::string remark() const override {
    return fmt::format("{} sets at a time, {}", sets_at_once_, workspace_->spill_remark());
  }

 private:
  [[nodiscard]] std::vector<DataType> result_types() const {
    std::vector<DataType> types = Grouping(plan_, false).result_types();
    types.resize(types.size() + sets_[0].labels.size(), TypeId::kUInt64);
    return types;
  }

  AggregationPlan plan_;
  std::vector<GroupingSet> sets_;
  std::size_t sets_at_once_;
  std::shared_ptr<Workspace> workspace_;
  Spool rows_;
  Spool results_;
  std::size_t feeders_ = 0;
};

}  // namespace

std::shared_ptr<BlockingStage> make_grouping_sets(const AggregationPlan& plan,
                                                  std::span<const GroupingSet> sets,
                                                  QueryContext& context) {
  // Each table needs its least share of memory, and its buffers, on each thread.
  constexpr std::size_t kBudgetPerTable = 8 << 20;
  const std::size_t tables = Grouping(plan, context.settings().use_distinct_grouping).inputs.size();
  const std::size_t sets_at_once = std::max<std::size_t>(
      1, context.budget().limit() / context.thread_count() / tables / kBudgetPerTable);
  if (sets.size() <= sets_at_once) return std::make_shared<GroupingSets>(plan, sets, context);
  return std::make_shared<GroupingSetsInTurns>(plan, sets, sets_at_once, context);
}

}  // namespace tallystick
