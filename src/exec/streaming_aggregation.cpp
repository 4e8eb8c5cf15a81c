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
  SplitOperator(GroupingWork& work, Operator& next) : work_(work), next_(next) {}

  bool push(const Batch& batch) override {
    if (!held_) held_ = std::make_unique<Aggregator>(work_);
    held_->add(0, pick(batch, work_.grouping.inputs[0].picks, picked_));
    return true;
  }

  bool end_split() override {
    return !held_ || std::exchange(held_, nullptr)->emit([&](const Batch& groups) {
      return next_.push(groups);
    });
  }

 private:
  GroupingWork& work_;
  Operator& next_;
  std::unique_ptr<Aggregator> held_;
  Batch picked_;
};

/// Without sorted keys, it goes by the splits.
class StreamingAggregation final : public Stage {
 public:
  StreamingAggregation(const AggregationPlan& plan, std::size_t sorted_keys, QueryContext& context)
      : work_(Grouping(plan, false), context, 1), sorted_keys_(sorted_keys) {}

  [[nodiscard]] bool needs_order() const override { return sorted_keys_ > 0; }
  [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator* next) override {
    if (sorted_keys_ == 0) return std::make_unique<SplitOperator>(work_, *next);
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

std::shared_ptr<Stage> make_split_aggregation(const AggregationPlan& plan, QueryContext& context) {
  return std::make_shared<StreamingAggregation>(plan, 0, context);
}

}  // namespace tallystick
