#include "exec/adjacent_groups.h"
#include "exec/aggregator.h"
#include "exec/row_order.h"

namespace tallystick {
namespace {

/// It holds the groups of one batch, and those of the sorted keys' latest value.
class StreamingOperator final : public Operator {
 public:
  StreamingOperator(GroupingWork& work, std::size_t sorted_keys, Operator& next)
      : work_(work),
        next_(next),
        held_(std::make_unique<Aggregator>(work)),
        last_row_(std::span(work.grouping.keys).first(sorted_keys)) {
    for (std::size_t i = 0; i < sorted_keys; ++i) order_.push_back({i});
  }

  bool push(const Batch& given) override {
    const Batch& batch = pick(given, work_.grouping.inputs[0].picks, picked_);
    // The rows from `boundary` on share their sorted keys with the last.
    std::size_t boundary = batch.rows - 1;
    while (boundary > 0 && compare_rows(batch, boundary - 1, batch, boundary, order_) == 0)
      --boundary;
    last_row_.read(0, part_);
    const bool continues =
        boundary == 0 && part_.rows > 0 && compare_rows(part_, 0, batch, 0, order_) == 0;
    if (boundary > 0) held_->add(0, slice(batch, 0, boundary, part_));
    if (!continues && !emit()) return false;
    held_->add(0, slice(batch, boundary, batch.rows - boundary, part_));
    last_row_.clear();
    last_row_.append(slice(batch, batch.rows - 1, 1, part_));
    return true;
  }

  void finish() override { emit(); }

 private:
  bool emit() {
    return std::exchange(held_, std::make_unique<Aggregator>(work_))
        ->emit([&](const Batch& groups) { return next_.push(groups); });
  }

  GroupingWork& work_;
  Operator& next_;
  std::unique_ptr<Aggregator> held_;
  std::vector<SortColumn> order_;
  RowStore last_row_;
  Batch picked_;
  Batch part_;
};

class SplitOperator final : public Operator {
 public:
  SplitOperator(GroupingWork& work, bool are_adjacent, Operator& next)
      : work_(work), sink_(std::bind_front(&Operator::push, &next)) {
    if (are_adjacent) adjacent_.emplace(work.grouping, sink_);
  }

  bool push(const Batch& given) override {
    const Batch& batch = pick(given, work_.grouping.inputs[0].picks, picked_);
    if (!std::exchange(has_begun_, true) && !(adjacent_ && adjacent_->are_short_in(batch))) {
      held_ = std::make_unique<Aggregator>(work_);
      held_->expect_groups(last_groups_);
    }
    if (!held_ && adjacent_) return adjacent_->add(batch);
    held_->add(0, batch);
    return true;
  }

  bool end_split() override {
    has_begun_ = false;
    if (held_) last_groups_ = held_->has_partitions() ? 0 : held_->table().size();
    return held_ ? std::exchange(held_, nullptr)->emit(sink_) : !adjacent_ || adjacent_->close();
  }

 private:
  GroupingWork& work_;
  BatchSink sink_;
  bool has_begun_ = false;
  std::size_t last_groups_ = 0;
  std::optional<AdjacentGroups> adjacent_;
  std::unique_ptr<Aggregator> held_;
  Batch picked_;
};

class SplitAggregation final : public Stage {
 public:
  SplitAggregation(const AggregationPlan& plan, bool are_adjacent, QueryContext& context)
      : work_(Grouping(plan, false), context, 1), are_adjacent_(are_adjacent) {}

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator* next) override {
    return std::make_unique<SplitOperator>(work_, are_adjacent_, *next);
  }
  [[nodiscard]] std::string remark() const override {
    return (are_adjacent_ ? "neighbours, " : "") + work_.remark();
  }

 private:
  GroupingWork work_;
  bool are_adjacent_;
};

class StreamingAggregation final : public Stage {
 public:
  StreamingAggregation(const AggregationPlan& plan, std::size_t sorted_keys, QueryContext& context)
      : work_(Grouping(plan, false), context, 1), sorted_keys_(sorted_keys) {}

  [[nodiscard]] bool needs_order() const override { return true; }
  [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator* next) override {
    return std::make_unique<StreamingOperator>(work_, sorted_keys_, *next);
  }
  [[nodiscard]] std::string remark() const override { return work_.remark(); }

 private:
  GroupingWork work_;
  std::size_t sorted_keys_;
};

}  // namespace

std::shared_ptr<Stage> make_streaming_aggregation(const AggregationPlan& plan,
                                                  std::size_t sorted_keys, QueryContext& context) {
  return std::make_shared<StreamingAggregation>(plan, sorted_keys, context);
}

std::shared_ptr<Stage> make_split_aggregation(const AggregationPlan& plan, bool are_adjacent,
                                              QueryContext& context) {
  return std::make_shared<SplitAggregation>(plan, are_adjacent, context);
}

}  // namespace tallystick
