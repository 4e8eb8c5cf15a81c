#pragma once

#include <memory>
#include <span>
#include <vector>

#include "column/key_index.h"
#include "column/selection.h"
#include "exec/join.h"
#include "exec/key_filter.h"
#include "functions/evaluator.h"

namespace tallystick {

/// The right rows of a join, by key. One thread fills it, and then any may probe it.
class JoinTable {
 public:
  explicit JoinTable(const JoinPlan& plan);

  void add(const Batch& batch);
  /// After the last batch.
  void seal();
  /// After all probing: the output for the rows that found no pair, if the plan keeps them.
  bool emit_unmatched(std::size_t first, std::size_t count, const BatchSink& sink) const;
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  friend class JoinProbe;

  const JoinPlan& plan_;
  std::unique_ptr<KeyIndex> index_;  ///< Null without keys.
  std::optional<KeyFilter> filter_;  ///< For very many keys of one 64-bit integer.
  /// Once sealed, each ends with a row of defaults. The keys are kept only where they are output.
  std::vector<Column> columns_;
  std::vector<bool> is_kept_;
  std::size_t size_ = 0;
  Buffer<std::uint32_t> key_of_row_;
  /// The rows of key k are `rows_` from `starts_[k]` to `starts_[k + 1]`.
  Buffer<std::uint32_t> starts_;
  Buffer<std::uint32_t> rows_;
  bool is_row_its_key_ = false;
  Buffer<std::int64_t> order_keys_;
  mutable Buffer<std::uint8_t> is_matched_;
  std::uint64_t dictionary_id_ = new_dictionary_id();
};

/// Pairs left rows with those of a table, and keeps their order. It belongs to one thread.
class JoinProbe final : public Operator {
 public:
  JoinProbe(const JoinTable& table, const Settings& settings, BatchSink sink);

  bool push(const Batch& batch) override;

 private:
  struct Pairs {
    void add(std::uint32_t left_row, std::uint32_t right_row) {
      left[size] = left_row;
      right[size++] = right_row;
    }

    Buffer<std::uint32_t> left{kBatchRows};
    Buffer<std::uint32_t> right{kBatchRows};
    std::size_t size = 0;
  };

  void find_keys();
  bool find_filtered(const Vector& key);
  void prefetch_candidates() const;
  [[nodiscard]] std::span<const std::uint32_t> candidates(std::uint32_t row) const;
  void pair_single_matches();
  void pair_all_matches();
  void test_candidates();
  void accept(std::uint32_t left, std::uint32_t right);
  void settle_before(std::uint32_t left);
  void add_pair(std::uint32_t left, std::uint32_t right);
  void emit(bool has_each_row_once);

  const JoinTable& table_;
  const JoinPlan& plan_;
  BatchSink sink_;
  bool gives_dictionaries_;
  bool uses_filter_;
  std::size_t unfiltered_batches_ = 0;
  Buffer<std::uint64_t> hashes_{kBatchRows};
  std::optional<Evaluator> condition_;

  const Batch* left_ = nullptr;
  bool wants_more_ = true;
  std::uint32_t settled_ = 0;  ///< The left rows before this have a pair, or will get none.
  Buffer<std::uint32_t> keys_{kBatchRows};
  Buffer<std::int64_t> order_keys_;

  Pairs candidates_;
  Pairs pairs_;

  std::uint64_t known_dictionary_ = 0;
  Buffer<std::uint32_t> key_of_entry_;
  std::vector<Column> flat_rooms_;
  std::vector<Vector> flat_keys_;
  Selection selection_;
  Selection::BatchRoom tested_;
  Selection::BatchRoom output_;
};

}  // namespace tallystick
