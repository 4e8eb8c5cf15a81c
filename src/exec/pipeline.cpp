#include "exec/pipeline.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include "exec/turnstile.h"

namespace tallystick {
namespace {

using Steps = std::span<const Pipeline::Step>;
using Clock = std::chrono::steady_clock;

/// The time of the timed calls within the present one.
thread_local Clock::duration inner_time{};

/// Adds the time of `work` to `measure`, without that of the timed calls within it.
template <typename Work>
auto timed(Measure* measure, const Work& work) {
  if (measure == nullptr) return work();
  const Clock::duration outer = std::exchange(inner_time, {});
  const Clock::time_point start = Clock::now();
  auto result = work();
  const Clock::duration whole = Clock::now() - start;
  measure->nanoseconds += std::chrono::nanoseconds(whole - inner_time).count();
  inner_time = outer + whole;
  return result;
}

/// One operator for each of some steps, linked up.
class Chain {
 public:
  Chain(Steps steps, Operator* end) : first_(end) {
    for (const Pipeline::Step& step : steps | std::views::reverse) {
      first_ = operators_.emplace_back(step.stage->make_operator(first_)).get();
      if (!step.measure) continue;
      first_ = operators_
                   .emplace_back(make_sink(
                       [inner = first_, measure = step.measure.get()](const Batch& batch) {
                         measure->rows += batch.rows;
                         return timed(measure, [&] { return inner->push(batch); });
                       }))
                   .get();
    }
  }

  [[nodiscard]] Operator* first() const { return first_; }
  void finish() const {
    for (const auto& one : operators_ | std::views::reverse) one->finish();
  }

 private:
  std::vector<std::unique_ptr<Operator>> operators_;
  Operator* first_;
};

class Worker {
 public:
  Worker(Scan& scan, Steps steps, Turnstile* turnstile)
      : reader_(scan.make_reader()),
        queue_(turnstile != nullptr ? std::make_unique<Turnstile::Queue>(*turnstile) : nullptr),
        chain_(steps, queue_.get()) {}

  bool run(std::size_t split, QueryMonitor* progress, Measure* measure) {
    const auto read = [&] {
      return reader_->read(split, [&](const Batch& batch) {
        check_cancelled();
        if (progress != nullptr) progress->rows_read += batch.rows;
        if (measure != nullptr) measure->rows += batch.rows;
        return chain_.first()->push(batch);
      });
    };
    const bool wants_more =
        timed(measure, [&] { return queue_ ? queue_->run(split, read) : read(); });
    if (progress != nullptr) ++progress->splits_done;
    return wants_more;
  }

 private:
  std::unique_ptr<SplitReader> reader_;
  std::unique_ptr<Turnstile::Queue> queue_;
  Chain chain_;
};

class Sink final : public Operator {
 public:
  explicit Sink(BatchSink sink) : sink_(std::move(sink)) {}
  bool push(const Batch& batch) override { return sink_(batch); }

 private:
  BatchSink sink_;
};

class PlainStage final : public Stage {
 public:
  PlainStage(bool needs_order, MakeOperator make)
      : needs_order_(needs_order), make_(std::move(make)) {}
  [[nodiscard]] bool needs_order() const override { return needs_order_; }
  [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator* next) override {
    return make_(next);
  }

 private:
  bool needs_order_;
  MakeOperator make_;
};

}  // namespace

std::unique_ptr<Operator> make_sink(BatchSink sink) {
  return std::make_unique<Sink>(std::move(sink));
}

std::shared_ptr<Stage> make_stage(bool needs_order, MakeOperator make) {
  return std::make_shared<PlainStage>(needs_order, std::move(make));
}

void run_pipeline(const Pipeline& pipeline, QueryContext& context) {
  const std::unique_ptr<Scan> scan = timed(pipeline.measure.get(), pipeline.start);
  QueryMonitor* progress = pipeline.counts_progress ? &context.monitor() : nullptr;
  if (progress != nullptr) progress->splits_total += scan->split_count();

  const auto first_ordered =
      std::ranges::find_if(pipeline.steps, &Stage::needs_order, &Pipeline::Step::stage);
  const Steps parallel(pipeline.steps.begin(), first_ordered);
  const Chain ordered(Steps(first_ordered, pipeline.steps.end()), nullptr);
  std::optional<Turnstile> turnstile;
  if (ordered.first() != nullptr) turnstile.emplace(*ordered.first());

  // Made here, so that once a task has started nothing can keep it from reading its split, for
  // which later tasks may be waiting.
  std::vector<Worker> workers;
  for (std::size_t i = 0; i < std::min(context.thread_count(), scan->split_count()); ++i) {
    workers.emplace_back(*scan, parallel, turnstile ? &*turnstile : nullptr);
  }
  context.run_tasks(scan->split_count(), [&](std::size_t worker, std::size_t split) {
    return workers[worker].run(split, progress, pipeline.measure.get());
  });
  ordered.finish();
}

}  // namespace tallystick
