#include "exec/join.h"

#include <algorithm>

#include "exec/join_table.h"
#include "exec/partitioned_rows.h"
#include "exec/spool.h"
#include "formats/range_scan.h"

namespace tallystick {
namespace {

/// Beside a row's own bytes: its slot, key and place, in arrays that double.
constexpr std::uint64_t kTableBytesPerRow = 96;
constexpr std::size_t kRowsPerSplit = 16 * kBatchRows;

class Join final : public Stage {
 public:
  Join(JoinPlan plan, QueryContext& context)
      : plan_(std::move(plan)),
        workspace_(std::make_shared<Workspace>(
            context, context.settings().max_bytes_before_external_join, 2)),
        right_rows_(std::make_unique<Spool>(plan_.right.types, workspace_)),
        left_parts_(plan_.left.types, plan_.key_count, *workspace_),
        right_parts_(plan_.right.types, plan_.key_count, *workspace_) {}

  [[nodiscard]] std::unique_ptr<Operator> make_builder() {
    return right_rows_->make_operator(nullptr);
  }

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator* next) override {
    build();
    if (!table_) return left_parts_.make_operator();
    return std::make_unique<JoinProbe>(*table_, workspace_->settings(),
                                       std::bind_front(&Operator::push, next));
  }

  [[nodiscard]] std::unique_ptr<Scan> rest() {
    build();
    if (!table_)
      return make_scan(PartitionedRows::count(), std::bind_front(&Join::join_partition, this));
    const std::size_t rows = plan_.right.keeps_unmatched ? table_->size() : 0;
    return make_scan((rows + kRowsPerSplit - 1) / kRowsPerSplit,
                     [this, rows](std::size_t split, const BatchSink& sink) {
                       const std::size_t first = split * kRowsPerSplit;
                       return table_->emit_unmatched(first, std::min(kRowsPerSplit, rows - first),
                                                     sink);
                     });
  }

  [[nodiscard]] std::string remark() const override {
    return (table_ ? "one table, " : "partitions, ") + workspace_->spill_remark();
  }

 private:
  void build() {
    const std::unique_ptr<Spool> rows = std::move(right_rows_);
    if (!rows) return;
    QueryContext& context = workspace_->context();
    const std::uint64_t room = 4 * workspace_->share() * context.thread_count();
    const std::unique_ptr<Scan> scan = rows->finish();
    if (plan_.key_count > 0 && 2 * rows->bytes() + rows->rows() * kTableBytesPerRow > room) {
      const auto scatter =
          make_stage(false, [this](Operator*) { return right_parts_.make_operator(); });
      run_pipeline({"", [&] { return rows->finish(); }, false, {{"", scatter}}}, context);
      return;
    }
    table_ = std::make_unique<JoinTable>(plan_);
    const std::unique_ptr<SplitReader> reader = scan->make_reader();
    for (std::size_t split = 0; split < scan->split_count(); ++split)
      reader->read(split, filling(*table_));
    table_->seal();
  }

  bool join_partition(std::size_t partition, const BatchSink& sink) {
    JoinTable table(plan_);
    right_parts_.take(partition, filling(table));
    table.seal();
    JoinProbe probe(table, workspace_->settings(), sink);
    return left_parts_.take(partition, std::bind_front(&JoinProbe::push, &probe)) &&
           table.emit_unmatched(0, table.size(), sink);
  }

  static BatchSink filling(JoinTable& table) {
    return [&table](const Batch& batch) {
      check_cancelled();
      table.add(batch);
      return true;
    };
  }

  JoinPlan plan_;
  std::shared_ptr<Workspace> workspace_;
  std::unique_ptr<Spool> right_rows_;  ///< Until they are in the table or the partitions.
  std::unique_ptr<JoinTable> table_;
  PartitionedRows left_parts_;
  PartitionedRows right_parts_;
};

}  // namespace

JoinStages make_join(JoinPlan plan, QueryContext& context) {
  const auto join = std::make_shared<Join>(std::move(plan), context);
  return {make_stage(false, [join](Operator*) { return join->make_builder(); }), join,
          [join] { return join->rest(); }};
}

}  // namespace tallystick
