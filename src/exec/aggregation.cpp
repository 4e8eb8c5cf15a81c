#include "exec/aggregation.h"

#include <algorithm>
#include <numeric>

#include "exec/aggregator.h"
#include "exec/bucket_counting.h"
#include "exec/distinct_numbers.h"
#include "exec/fork.h"
#include "formats/range_scan.h"

namespace tallystick {
namespace {

/// The threads' tables are merged by one thread up to this many groups, and by all past it.
constexpr std::size_t kMostGroupsMergedAlone = 1 << 16;
/// One small number is found several times as fast as other keys.
constexpr std::size_t kMostNumbersMergedAlone = 1 << 20;

/// Gives a row for each element in the columns after the keys.
class ElementRows final : public Operator {
 public:
  ElementRows(const Unpacking& unpacking, std::size_t key_count, std::unique_ptr<Operator> next)
      : unpacking_(unpacking), keys_(key_count), next_(std::move(next)) {}

  bool push(const Batch& batch) override {
    rooms_.resize(batch.columns.size());
    flat_.clear();
    for (const Vector& column : batch.columns)
      flat_.push_back(flatten(column, rooms_[flat_.size()]));
    unpacking_.run(std::span(flat_).subspan(keys_.size()),
                   [&](std::span<const Vector> elements, std::span<const std::uint32_t> rows) {
                     for (std::size_t i = 0; i < keys_.size(); ++i) keys_[i].gather(flat_[i], rows);
                     output_.rows = rows.size();
                     view_columns(keys_, output_);
                     output_.columns.insert(output_.columns.end(), elements.begin(),
                                            elements.end());
                     next_->push(output_);
                   });
    return true;
  }

 private:
  const Unpacking& unpacking_;
  std::vector<Column> keys_;
  std::unique_ptr<Operator> next_;
  std::vector<Column> rooms_;
  std::vector<Vector> flat_;
  Batch output_;
};

class Aggregation final : public BlockingStage {
 public:
  Aggregation(Grouping grouping, QueryContext& context, std::size_t sharers)
      : work_(std::move(grouping), context, sharers) {
    // The distinct rows of a call come from a grouping on the keys and its arguments, which can
    // spill and be merged in parallel where one group's set could not.
    for (const Grouping::Input& input : std::span(work_.grouping.inputs).subspan(1)) {
      AggregationPlan plan{input.types, std::vector<std::size_t>(input.types.size()), {}};
      std::iota(plan.keys.begin(), plan.keys.end(), 0);
      std::shared_ptr<BlockingStage> stage =
          std::make_shared<Aggregation>(Grouping(plan, false), context, sharers);
      if (context.settings().use_partitioned_grouping && ends_with_large_number(input.types) &&
          !work_.grouping.calls[input.feeds[0].call].aggregate.depends_on_order)
        stage = make_distinct_numbers(input.types, stage, context, sharers);
      distinct_.push_back(stage);
    }
  }

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator*) override {
    const auto& inputs = work_.grouping.inputs;
    std::vector<Fork::Branch> branches;
    // Every key also comes back with the distinct rows, unless its arrays or sets were empty.
    if (!inputs[0].feeds.empty() || distinct_.empty() || inputs[1].unpacking)
      branches.push_back({inputs[0].picks, feed(0)});
    for (std::size_t i = 0; i < distinct_.size(); ++i) {
      std::unique_ptr<Operator> next = distinct_[i]->make_operator(nullptr);
      if (const auto& unpacking = inputs[i + 1].unpacking)
        next =
            std::make_unique<ElementRows>(*unpacking, work_.grouping.keys.size(), std::move(next));
      branches.push_back({inputs[i + 1].picks, std::move(next)});
    }
    return std::make_unique<Fork>(std::move(branches));
  }

  [[nodiscard]] std::unique_ptr<Scan> finish() override {
    QueryContext& context = work_.workspace.context();
    for (std::size_t i = 0; i < distinct_.size(); ++i) {
      next_aggregator_ = 0;
      const auto stage = make_stage(false, [this, i](Operator*) { return feed(i + 1); });
      run_pipeline({"", [&] { return distinct_[i]->finish(); }, false, {{"", stage}}}, context);
    }
    if (aggregators_.empty()) aggregators_.push_back(std::make_unique<Aggregator>(work_));
    const auto all = std::make_shared<Aggregators>(std::move(aggregators_));

    std::size_t groups = 0;
    for (const auto& aggregator : *all) groups += aggregator->table().size();
    const std::vector<DataType>& keys = work_.grouping.keys;
    const bool has_numbers = keys.size() == 1 && keys[0].physical() == Physical::kUInt32;
    const bool is_large =
        all->size() > 1 &&
        groups > (has_numbers ? kMostNumbersMergedAlone : kMostGroupsMergedAlone) &&
        context.settings().use_partitioned_grouping;
    return is_large || std::ranges::any_of(*all, &Aggregator::has_partitions)
               ? merge_by_partition(all)
               : merge_alone(all);
  }

  [[nodiscard]] std::string remark() const override {
    std::string text = work_.remark();
    for (const auto& distinct : distinct_) text += "; distinct rows: " + distinct->remark();
    return text;
  }

 private:
  using Aggregators = std::vector<std::unique_ptr<Aggregator>>;

  std::unique_ptr<Operator> feed(std::size_t input) {
    if (next_aggregator_ == aggregators_.size())
      aggregators_.push_back(std::make_unique<Aggregator>(work_));
    return make_sink([input, &aggregator = *aggregators_[next_aggregator_++]](const Batch& batch) {
      aggregator.add(input, batch);
      return true;
    });
  }

  std::unique_ptr<Scan> merge_alone(const std::shared_ptr<Aggregators>& all) const {
    std::ranges::sort(*all, std::greater(),
                      [](const auto& aggregator) { return aggregator->table().size(); });
    GroupTable& table = all->front()->table();
    for (; all->size() > 1; all->pop_back()) table.merge(all->back()->table());
    table.flush();
    return make_range_scan(table.size(), work_.grouping.result_types(),
                           [all, &table](std::uint64_t first, std::size_t count,
                                         std::span<Column> out) { table.read(first, count, out); });
  }

  std::unique_ptr<Scan> merge_by_partition(const std::shared_ptr<Aggregators>& all) const {
    work_.workspace.context().run_tasks(all->size(), [&](std::size_t, std::size_t i) {
      (*all)[i]->set_aside();
      return true;
    });
    std::vector<Aggregator*> sources;
    for (const auto& aggregator : *all) sources.push_back(aggregator.get());
    return make_scan(Partitions::count_at(0),
                     [all, sources](std::size_t partition, const BatchSink& sink) {
                       return Aggregator::emit_partition(sources, partition, sink);
                     });
  }

  GroupingWork work_;
  std::vector<std::shared_ptr<BlockingStage>> distinct_;
  Aggregators aggregators_;
  std::size_t next_aggregator_ = 0;
};

}  // namespace

std::shared_ptr<BlockingStage> make_aggregation(const AggregationPlan& plan, QueryContext& context,
                                                std::size_t sharers) {
  const auto make_plain = [&](const AggregationPlan& own) -> std::shared_ptr<BlockingStage> {
    Grouping grouping(own, context.settings().use_distinct_grouping);
    // The main table is small beside the distinct rows of one call.
    const std::size_t all = sharers * std::max<std::size_t>(grouping.inputs.size() - 1, 1);
    return std::make_shared<Aggregation>(std::move(grouping), context, all);
  };
  return context.settings().use_array_grouping && counts_codes(plan)
             ? make_bucket_counting(plan, context, sharers, make_plain)
             : make_plain(plan);
}

}  // namespace tallystick
