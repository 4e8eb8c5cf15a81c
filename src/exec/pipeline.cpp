#include "exec/pipeline.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include "exec/turnstile.h"

namespace tallystick {
namespace {

using Steps = std::span<const Pipeline::Step>;

/// One operator for each of some steps, linked up.
class Chain {
 public:
  Chain(Steps steps, Operator* end) : first_(end) {
    for (const Pipeline::Step& step : steps | std::views::reverse) {
      first_ = operators_.emplace_back(step.stage->make_operator(first_)).get();
    }
  }
  [[nodiscard]] Operator* first() const { return first_; }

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

  bool run(std::size_t split, QueryMonitor* progress) {
    const auto read = [&] {
      return reader_->read(split, [&](const Batch& batch) {
        check_cancelled();
        if (progress != nullptr) progress->rows_read += batch.rows;
        return chain_.first()->push(batch);
      });
    };
    const bool wants_more = queue_ ? queue_->run(split, read) : read();
    if (progress != nullptr) ++progress->splits_done;
    return wants_more;
  }

 private:
  std::unique_ptr<SplitReader> reader_;
  std::unique_ptr<Turnstile::Queue> queue_;
  Chain chain_;
};

}  // namespace

void run_pipeline(const Pipeline& pipeline, QueryContext& context) {
  const std::unique_ptr<Scan> scan = pipeline.start();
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
    return workers[worker].run(split, progress);
  });
}

}  // namespace tallystick
