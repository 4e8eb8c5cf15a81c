#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/query_context.h"
#include "formats/source.h"

namespace tallystick {

/// One thread's share of a stage.
class Operator {
 public:
  virtual ~Operator() = default;
  /// Takes a batch that is not empty, and returns whether it wants more.
  virtual bool push(const Batch& batch) = 0;
  /// After the last batch of a split. Only where the stage needs no order.
  virtual bool end_split() { return true; }
  /// After the last batch. Only where the stage needs order.
  virtual void finish() {}
};

/// A step of a pipeline, shared by its threads.
class Stage {
 public:
  virtual ~Stage() = default;

  /// If so, this stage and those after it have one operator each, which gets the rows in the order
  /// of their splits.
  [[nodiscard]] virtual bool needs_order() const { return false; }
  /// Never called by two threads at once. `next` is null for the last stage.
  [[nodiscard]] virtual std::unique_ptr<Operator> make_operator(Operator* next) = 0;
  /// For EXPLAIN ANALYZE: how it went about its work.
  [[nodiscard]] virtual std::string remark() const { return {}; }
};

using MakeOperator = std::function<std::unique_ptr<Operator>(Operator* next)>;

/// A stage whose operators share nothing but what `make` holds.
[[nodiscard]] std::shared_ptr<Stage> make_stage(bool needs_order, MakeOperator make);
[[nodiscard]] std::unique_ptr<Operator> make_sink(BatchSink sink);

/// A stage that needs all its rows before it gives any, so the next pipeline starts with it.
class BlockingStage : public Stage {
 public:
  /// Called once, after its pipeline has run. The stage must outlive the scan.
  [[nodiscard]] virtual std::unique_ptr<Scan> finish() = 0;
};

/// The rows that a step took or a source gave, and its own time, summed over the threads.
struct Measure {
  std::atomic<std::uint64_t> rows = 0;
  std::atomic<std::int64_t> nanoseconds = 0;
};

struct Pipeline {
  struct Step {
    std::string name;
    std::shared_ptr<Stage> stage;
    std::shared_ptr<Measure> measure;  ///< Null unless it is wanted.
    /// Once all its own rows have passed, those of these go to the next step, in turn. Neither
    /// they nor the steps so far may need order.
    std::vector<Pipeline> later;
  };

  std::string source_name;
  std::function<std::unique_ptr<Scan>()> start;
  bool counts_progress = false;
  std::vector<Step> steps;
  std::shared_ptr<Measure> measure;
};

/// Each thread takes the next split, and pushes its batches through all the steps.
void run_pipeline(const Pipeline& pipeline, QueryContext& context);
/// One after another.
void run_pipelines(std::vector<Pipeline> pipelines, QueryContext& context);

}  // namespace tallystick
