#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "aggregates/hyper_log_log.h"
#include "exec/group_table.h"
#include "exec/partitions.h"
#include "formats/source.h"

namespace tallystick {

/// What all the aggregators of one grouping share.
struct GroupingWork {
  GroupingWork(Grouping what, QueryContext& context, std::size_t sharers)
      : grouping(std::move(what)),
        workspace(context, context.settings().max_bytes_before_external_group_by, sharers) {}

  /// For EXPLAIN ANALYZE: the groupers that were chosen, and the bytes spilled.
  [[nodiscard]] std::string remark() const;

  Grouping grouping;
  Workspace workspace;
  std::atomic<unsigned> methods = 0;  ///< A bit for each GroupingMethod.
  /// The groups in the latest first-level partition. The next will have about as many.
  std::atomic<std::size_t> partition_groups = 0;
};

/// One thread's part of a grouping, in bounded memory.
///
/// It fills a table. When that outgrows the thread's share, its groups are set aside as states in
/// hash partitions, and it starts again. While a table would hardly reduce the rows, they go
/// straight to the partitions. Each partition is later grouped by itself, in the same way.
class Aggregator {
 public:
  explicit Aggregator(GroupingWork& work, int level = 0);

  /// For rows that have been cut up already, into about so many groups. They never bypass the
  /// table.
  void expect_groups(std::size_t count);

  /// `input` says what the columns are: see Grouping.
  void add(std::size_t input, const Batch& batch);

  [[nodiscard]] bool has_partitions() const { return partitions_ != nullptr; }
  [[nodiscard]] GroupTable& table() { return *table_; }
  /// Moves the table's groups to the partitions.
  void set_aside();

  /// Gives the final rows of its own groups. Returns false if `sink` did.
  bool emit(const BatchSink& sink);
  /// The same for one partition of several aggregators, which have set all their groups aside.
  static bool emit_partition(std::span<Aggregator* const> sources, std::size_t partition,
                             const BatchSink& sink);

 private:
  void start_table();
  void judge_table();
  void scatter(std::size_t input, const Batch& batch);
  RowCodec& codec(std::size_t input);

  GroupingWork& work_;
  int level_;
  MemoryBudget table_memory_;
  std::unique_ptr<GroupTable> table_;
  std::unique_ptr<Partitions> partitions_;
  std::vector<std::unique_ptr<RowCodec>> codecs_;

  struct Checkpoint {
    std::uint64_t rows = 0;
    std::size_t groups = 0;
  };
  std::uint64_t table_rows_ = 0;
  Checkpoint checkpoint_;
  bool may_bypass_table_;
  bool bypasses_table_ = false;
  std::uint64_t bypassed_rows_ = 0;
  std::uint64_t rows_until_estimate_ = 0;
  HyperLogLog bypassed_keys_{10};
};

}  // namespace tallystick
