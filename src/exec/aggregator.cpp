#include "exec/aggregator.h"

#include <fmt/format.h>

namespace tallystick {
namespace {

/// A partition that is still too large after this many cuts holds a few huge groups.
constexpr int kDeepestLevel = 6;

// A table is judged whenever its groups have doubled, from this many on.
constexpr std::size_t kFirstJudgedGroups = 1 << 15;
/// From about here, the cache misses of a table cost more than moving the rows once.
constexpr double kTooManyGroups = 2e6;
/// Rows bypass the table until each key has come this often, which bounds their memory.
constexpr double kMostRowsPerKey = 5;

}  // namespace

std::string GroupingWork::remark() const {
  std::string names;
  for (std::size_t i = 0; i < kGroupingMethodNames.size(); ++i) {
    if ((methods >> i & 1) != 0) names += fmt::format("{}, ", kGroupingMethodNames[i]);
  }
  return names + workspace.spill_remark();
}

Aggregator::Aggregator(GroupingWork& work, int level)
    : work_(work),
      level_(level),
      table_memory_(work.workspace.context().budget()),
      codecs_(work.grouping.inputs.size() + 1),
      may_bypass_table_(level == 0 && work.workspace.settings().use_partitioned_grouping) {
  start_table();
}

void Aggregator::expect_groups(std::size_t count) {
  may_bypass_table_ = false;
  const BudgetScope scope(table_memory_);
  table_->reserve(count * 33 / 32);
}

void Aggregator::start_table() {
  const BudgetScope scope(table_memory_);
  table_.reset();
  // A partition's groups have too few rows each for a summary to pay.
  table_ = std::make_unique<GroupTable>(work_.grouping, work_.workspace.settings(), level_ == 0,
                                        level_ == 0 ? work_.workspace.share() / 8 : 0);
  table_rows_ = 0;
  checkpoint_ = {};
}

RowCodec& Aggregator::codec(std::size_t input) {
  if (!codecs_[input])
    codecs_[input] = std::make_unique<RowCodec>(work_.grouping.types_of_input(input), input);
  return *codecs_[input];
}

void Aggregator::add(std::size_t input, const Batch& batch) {
  if (bypasses_table_) {
    scatter(input, batch);
    return;
  }
  {
    const BudgetScope scope(table_memory_);
    table_->add(input, batch);
  }
  table_rows_ += batch.rows;
  if ((table_->methods() & ~work_.methods) != 0) work_.methods |= table_->methods();
  judge_table();
}

void Aggregator::judge_table() {
  const std::size_t groups = table_->size();
  const bool is_full =
      table_memory_.used() > work_.workspace.share() && groups > 1 && level_ < kDeepestLevel;
  if (!is_full && groups < std::max(kFirstJudgedGroups, 2 * checkpoint_.groups)) return;

  // If this share of the latest rows found their group, the table has that share of all groups.
  const Checkpoint before = std::exchange(checkpoint_, {table_rows_, groups});
  const double found = 1 - static_cast<double>(groups - before.groups) /
                               static_cast<double>(table_rows_ - before.rows);
  const bool has_many_more =
      found < 0.75 && static_cast<double>(groups + before.groups) / 2 > found * kTooManyGroups;
  const bool is_futile = is_full ? table_rows_ < 2 * groups : has_many_more && bypassed_rows_ == 0;
  bypasses_table_ = is_futile && may_bypass_table_;
  if (is_full || bypasses_table_) set_aside();
}

void Aggregator::scatter(std::size_t input, const Batch& batch) {
  constexpr std::uint64_t kRowsBetweenEstimates = 1 << 18;
  constexpr int kSampleBits = 7;  // The keys are estimated from one in 128.
  const std::span<const std::uint64_t> hashes =
      partitions_->scatter(batch, work_.grouping.keys.size(), codec(input));
  for (const std::uint64_t hash : hashes) {
    if (hash >> (64 - kSampleBits) == 0) [[unlikely]]
      bypassed_keys_.add(hash << kSampleBits);
  }
  bypassed_rows_ += batch.rows;
  if (bypassed_rows_ < rows_until_estimate_) return;
  rows_until_estimate_ = bypassed_rows_ + kRowsBetweenEstimates;
  bypasses_table_ = static_cast<double>(bypassed_rows_) <
                    kMostRowsPerKey * (bypassed_keys_.estimate() + 1) * (1 << kSampleBits);
}

void Aggregator::set_aside() {
  if (!partitions_) partitions_ = std::make_unique<Partitions>(work_.workspace, level_);
  work_.methods |= bit_of(GroupingMethod::kPartitions);
  {
    const BudgetScope scope(table_memory_);
    table_->flush();
  }
  const std::size_t states = work_.grouping.state_input();
  std::vector<Column> columns = columns_for(work_.grouping.types_of_input(states));
  Batch batch;
  for (std::size_t first = 0; first < table_->size(); first += batch.rows) {
    check_cancelled();
    batch.rows = table_->save(first, columns);
    view_columns(columns, batch);
    partitions_->scatter(batch, work_.grouping.keys.size(), codec(states));
  }
  start_table();
}

bool Aggregator::emit(const BatchSink& sink) {
  if (has_partitions()) {
    set_aside();
    Aggregator* const self = this;
    for (std::size_t partition = 0; partition < Partitions::count_at(level_); ++partition) {
      if (!emit_partition({&self, 1}, partition, sink)) return false;
    }
    return true;
  }
  table_->flush();
  std::vector<Column> columns = columns_for(work_.grouping.result_types());
  Batch batch;
  for (std::size_t first = 0; first < table_->size(); first += batch.rows) {
    batch.rows = std::min(kBatchRows, table_->size() - first);
    table_->read(first, batch.rows, columns);
    view_columns(columns, batch);
    if (!sink(batch)) return false;
  }
  return true;
}

bool Aggregator::emit_partition(std::span<Aggregator* const> sources, std::size_t partition,
                                const BatchSink& sink) {
  Aggregator merged(sources[0]->work_, sources[0]->level_ + 1);
  if (merged.level_ == 1) merged.expect_groups(merged.work_.partition_groups);
  std::vector<RowCodec> readers;
  for (std::size_t input = 0; input < merged.codecs_.size(); ++input)
    readers.emplace_back(merged.work_.grouping.types_of_input(input), input);
  for (Aggregator* source : sources) {
    source->partitions_->take(partition, [&](std::string_view rows) {
      check_cancelled();
      while (!rows.empty()) {
        const auto input = static_cast<std::uint8_t>(rows[0]);
        merged.add(input, readers[input].read(rows));
      }
    });
  }
  if (merged.level_ == 1)
    merged.work_.partition_groups = merged.has_partitions() ? 0 : merged.table_->size();
  return merged.emit(sink);
}

}  // namespace tallystick
