#include "exec/pipeline.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include <deque>
#include <functional>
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
  Chain(Steps steps, Operator* end) : entries_(steps.size() + 1, end) {
    for (std::size_t i = steps.size(); i-- > 0;) {
      entries_[i] = operators_.emplace_back(steps[i].stage->make_operator(entries_[i + 1])).get();
      if (!steps[i].measure) continue;
      const auto push = [inner = entries_[i],
                         measure = steps[i].measure.get()](const Batch& batch) {
        measure->rows += batch.rows;
        return timed(measure, [&] { return inner->push(batch); });
      };
      entries_[i] = operators_.emplace_back(make_sink(push)).get();
    }
  }

  /// What takes the rows of a step. After the last comes the end.
  [[nodiscard]] Operator* entry(std::size_t step) const { return entries_[step]; }

  [[nodiscard]] bool end_split() const {
    return std::ranges::all_of(operators_ | std::views::reverse, &Operator::end_split);
  }

  void finish() const {
    for (const auto& one : operators_ | std::views::reverse) one->finish();
  }

 private:
  std::vector<std::unique_ptr<Operator>> operators_;
  std::vector<Operator*> entries_;
};

/// The threads' work on the steps before the first that needs order.
class Flow {
 public:
  /// `ordered` takes the rows in the order of their splits, unless it is null.
  Flow(Operator* ordered, QueryContext& context) : context_(context) {
    if (ordered != nullptr) turnstile_.emplace(*ordered);
  }

  /// `end_of` gives what takes a worker's rows. Returns whether more are wanted.
  bool run(const Pipeline& pipeline, Steps steps,
           const std::function<Operator*(std::size_t)>& end_of) {
    const std::unique_ptr<Scan> scan = timed(pipeline.measure.get(), pipeline.start);
    std::deque<Chain> chains;
    const auto chain_of = [&](std::size_t worker) {
      while (chains.size() <= worker) chains.emplace_back(steps, end_of(chains.size()));
      return &chains[worker];
    };
    const auto entry_of = [&](std::size_t step, std::size_t worker) {
      return chain_of(worker)->entry(step);
    };
    if (!read(*scan, pipeline, chain_of)) return false;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      for (const Pipeline& later : steps[i].later) {
        if (!run(later, later.steps, std::bind_front(entry_of, i + 1))) return false;
      }
    }
    return true;
  }

  Operator* queue_of(std::size_t worker) {
    while (turnstile_ && queues_.size() <= worker) queues_.emplace_back(*turnstile_);
    return turnstile_ ? &queues_[worker] : nullptr;
  }

 private:
  bool read(Scan& scan, const Pipeline& pipeline,
            const std::function<const Chain*(std::size_t)>& chain_of) {
    Measure* measure = pipeline.measure.get();
    QueryMonitor* progress = pipeline.counts_progress ? &context_.monitor() : nullptr;
    if (progress != nullptr) progress->splits_total += scan.split_count();

    // Made here, so that once a task has started nothing can keep it from reading its split, for
    // which later tasks may be waiting.
    std::vector<std::pair<std::unique_ptr<SplitReader>, const Chain*>> workers;
    while (workers.size() < std::min(context_.thread_count(), scan.split_count()))
      workers.emplace_back(scan.make_reader(), chain_of(workers.size()));

    const std::size_t earlier_splits = std::exchange(splits_, splits_ + scan.split_count());
    std::atomic<bool> wants_more = true;
    context_.run_tasks(scan.split_count(), [&](std::size_t worker, std::size_t split) {
      const auto read_split = [&] {
        return workers[worker].first->read(split, [&](const Batch& batch) {
          check_cancelled();
          if (progress != nullptr) progress->rows_read += batch.rows;
          if (measure != nullptr) measure->rows += batch.rows;
          return workers[worker].second->entry(0)->push(batch);
        }) && workers[worker].second->end_split();
      };
      const bool goes_on = timed(measure, [&] {
        return turnstile_ ? queues_[worker].run(earlier_splits + split, read_split) : read_split();
      });
      if (progress != nullptr) ++progress->splits_done;
      if (!goes_on) wants_more = false;
      return goes_on;
    });
    return wants_more;
  }

  QueryContext& context_;
  std::optional<Turnstile> turnstile_;
  std::deque<Turnstile::Queue> queues_;
  std::size_t splits_ = 0;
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
  const auto first_ordered =
      std::ranges::find_if(pipeline.steps, &Stage::needs_order, &Pipeline::Step::stage);
  const Chain ordered(Steps(first_ordered, pipeline.steps.end()), nullptr);
  Flow flow(ordered.entry(0), context);
  flow.run(pipeline, Steps(pipeline.steps.begin(), first_ordered),
           std::bind_front(&Flow::queue_of, &flow));
  ordered.finish();
}

void run_pipelines(std::vector<Pipeline> pipelines, QueryContext& context) {
  for (Pipeline& pipeline : pipelines) {
    run_pipeline(pipeline, context);
    pipeline = {};  // Frees the rows that it has read.
  }
}

}  // namespace tallystick
