#include "exec/window.h"

#include <algorithm>
#include <atomic>

#include "exec/partitioned_rows.h"
#include "exec/window_values.h"
#include "formats/range_scan.h"

namespace tallystick {
namespace {

/// Up to this many rows are sorted together, so that a small result comes in a tidy order.
constexpr std::uint64_t kMostRowsTogether = 4 * kBatchRows;

class Window final : public BlockingStage {
 public:
  Window(WindowPlan plan, QueryContext& context)
      : plan_(std::move(plan)),
        workspace_(context, context.settings().max_bytes_before_external_sort, 1),
        rows_(plan_.input, plan_.key_count, workspace_) {}

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator*) override {
    return make_sink([this, keep = std::shared_ptr(rows_.make_operator())](const Batch& batch) {
      row_count_ += batch.rows;
      return keep->push(batch);
    });
  }

  [[nodiscard]] std::unique_ptr<Scan> finish() override {
    const std::size_t step = row_count_ <= kMostRowsTogether ? PartitionedRows::count() : 1;
    return make_scan(PartitionedRows::count() / step,
                     [this, step](std::size_t split, const BatchSink& sink) {
                       RowStore rows(plan_.input);
                       for (std::size_t i = 0; i < step; ++i) {
                         rows_.take(split + i, [&](const Batch& batch) {
                           rows.append(batch);
                           return true;
                         });
                       }
                       return rows.size() == 0 || emit(rows, sink);
                     });
  }

  [[nodiscard]] std::string remark() const override { return workspace_.spill_remark(); }

 private:
  [[nodiscard]] bool emit(const RowStore& rows, const BatchSink& sink) const {
    const WindowRows sorted(rows, plan_);
    std::vector<Column> results;
    results.reserve(plan_.calls.size());
    for (const WindowPlan::Call& call : plan_.calls) results.push_back(sorted.compute(call));

    std::vector<Column> kept(plan_.kept.size());
    Batch batch;
    for (std::size_t first = 0; first < rows.size(); first += batch.rows) {
      batch.rows = std::min(kBatchRows, rows.size() - first);
      for (std::size_t i = 0; i < kept.size(); ++i)
        kept[i].gather(rows.columns()[plan_.kept[i]].view(),
                       sorted.order().subspan(first, batch.rows));
      view_columns(kept, batch);
      for (const Column& result : results)
        batch.columns.push_back(result.view().slice(first, batch.rows));
      if (!sink(batch)) return false;
    }
    return true;
  }

  WindowPlan plan_;
  Workspace workspace_;
  PartitionedRows rows_;
  std::atomic<std::uint64_t> row_count_ = 0;
};

}  // namespace

std::shared_ptr<BlockingStage> make_window(WindowPlan plan, QueryContext& context) {
  return std::make_shared<Window>(std::move(plan), context);
}

}  // namespace tallystick
