#include "exec/sort.h"

#include <algorithm>
#include <deque>

#include "column/selection.h"
#include "exec/sorted_runs.h"
#include "formats/range_scan.h"

namespace tallystick {
namespace {

/// What sorted_rows() needs beside the rows.
constexpr std::size_t kSortBytesPerRow = 32;

constexpr std::size_t kFewestKept = 8;

struct SortPlan {
  std::vector<DataType> types;
  std::vector<SortColumn> keys;
  std::uint64_t limit;
  std::shared_ptr<TopBound> bound;
};

void gather(const RowStore& rows, std::span<const std::uint32_t> wanted, std::span<Column> out) {
  for (std::size_t i = 0; i < out.size(); ++i) out[i].gather(rows.columns()[i].view(), wanted);
}

/// One thread's rows.
class Collector {
 public:
  Collector(const SortPlan& plan, Workspace& workspace)
      : plan_(plan),
        workspace_(workspace),
        memory_(workspace.context().budget()),
        rows_(plan.types) {}

  void add(const Batch& given) {
    const Batch& batch = worst_kept_ ? contenders(given) : given;
    {
      const BudgetScope scope(memory_);
      rows_.append(batch);
      if (rows_.size() / 2 >= std::max<std::uint64_t>(plan_.limit, kFewestKept)) keep_best();
    }
    if (memory_.used() + rows_.size() * kSortBytesPerRow > 2 * workspace_.share()) spill();
  }

  void spill() {
    if (!writer_) writer_ = std::make_unique<RunWriter>(plan_.types, workspace_);
    for_best_batches([&](const Batch& batch) { writer_->add(batch); });
    runs_.push_back(writer_->finish_run());
    rows_ = RowStore(plan_.types);
  }

  [[nodiscard]] RowStore& rows() { return rows_; }
  [[nodiscard]] const std::vector<SortedRun>& runs() const { return runs_; }

 private:
  const Batch& contenders(const Batch& batch) {
    flags_.resize(batch.rows);
    flag_no_worse(flatten(batch.columns[plan_.keys[0].position], flat_), plan_.keys[0],
                  worst_kept_.value_or(0), flags_.data());
    selection_.choose(flags_);
    return selection_.apply(batch, chosen_);
  }

  template <typename Visit>
  void for_best_batches(Visit visit) const {
    const Buffer<std::uint32_t> order = sorted_rows(rows_, plan_.keys);
    const std::size_t count = std::min<std::uint64_t>(order.size(), plan_.limit);
    std::vector<Column> columns(plan_.types.size());
    Batch batch;
    for (std::size_t first = 0; first < count; first += batch.rows) {
      check_cancelled();
      batch.rows = std::min(kBatchRows, count - first);
      gather(rows_, {&order[first], batch.rows}, columns);
      view_columns(columns, batch);
      visit(batch);
    }
  }

  void keep_best() {
    RowStore kept(plan_.types);
    for_best_batches([&](const Batch& batch) { kept.append(batch); });
    rows_ = std::move(kept);
    sort_prefixes(rows_.columns()[plan_.keys[0].position].view().slice(rows_.size() - 1, 1),
                  plan_.keys[0], prefixes_);
    worst_kept_ = prefixes_[0];
    if (plan_.bound) plan_.bound->tighten(prefixes_[0]);
  }

  const SortPlan& plan_;
  Workspace& workspace_;
  MemoryBudget memory_;
  RowStore rows_;
  std::optional<UInt128> worst_kept_;
  std::unique_ptr<RunWriter> writer_;
  std::vector<SortedRun> runs_;

  Column flat_;
  Buffer<UInt128> prefixes_;
  Buffer<std::uint8_t> flags_;
  Selection selection_;
  Selection::BatchRoom chosen_;
};

class Sort final : public BlockingStage {
 public:
  Sort(SortPlan plan, QueryContext& context)
      : plan_(std::move(plan)),
        workspace_(context, context.settings().max_bytes_before_external_sort, 1) {}

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator*) override {
    return make_sink(
        [this, &collector = collectors_.emplace_back(plan_, workspace_)](const Batch& batch) {
          if (plan_.limit > 0) collector.add(batch);
          return plan_.limit > 0;
        });
  }

  [[nodiscard]] std::unique_ptr<Scan> finish() override {
    const auto all = std::make_shared<std::deque<Collector>>(std::move(collectors_));
    if (all->empty()) all->emplace_back(plan_, workspace_);
    const bool has_runs =
        std::ranges::any_of(*all, [](const Collector& one) { return !one.runs().empty(); });
    return has_runs ? merge_from_disk(*all) : sort_in_memory(all);
  }

  [[nodiscard]] std::string remark() const override { return workspace_.spill_remark(); }

 private:
  std::unique_ptr<Scan> sort_in_memory(const std::shared_ptr<std::deque<Collector>>& all) {
    RowStore& rows = all->front().rows();
    Batch batch;
    for (; all->size() > 1; all->pop_back()) {
      for (std::size_t first = 0; first < all->back().rows().size(); first += batch.rows) {
        check_cancelled();
        all->back().rows().read(first, batch);
        rows.append(batch);
      }
    }
    const auto order = std::make_shared<const Buffer<std::uint32_t>>(sorted_rows(rows, plan_.keys));
    return make_range_scan(
        std::min<std::uint64_t>(order->size(), plan_.limit), plan_.types,
        [all, order, &rows](std::uint64_t first, std::size_t count, std::span<Column> out) {
          gather(rows, {order->data() + first, count}, out);
        });
  }

  std::unique_ptr<Scan> merge_from_disk(std::deque<Collector>& all) {
    workspace_.context().run_tasks(all.size(), [&](std::size_t, std::size_t i) {
      all[i].spill();
      return true;
    });
    std::vector<SortedRun> runs;
    for (const Collector& one : all) runs.insert(runs.end(), one.runs().begin(), one.runs().end());
    return make_scan(1, [this, runs](std::size_t, const BatchSink& sink) {
      return merge_runs(runs, plan_.types, plan_.keys, workspace_, sink);
    });
  }

  SortPlan plan_;
  Workspace workspace_;
  std::deque<Collector> collectors_;
};

}  // namespace

std::shared_ptr<BlockingStage> make_sort(std::vector<DataType> types, std::vector<SortColumn> keys,
                                         std::optional<std::uint64_t> limit,
                                         std::shared_ptr<TopBound> bound, QueryContext& context) {
  return std::make_shared<Sort>(
      SortPlan{std::move(types), std::move(keys), limit.value_or(UINT64_MAX), std::move(bound)},
      context);
}

}  // namespace tallystick
