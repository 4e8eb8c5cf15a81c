#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "exec/grouper.h"

namespace tallystick {

/// What a grouping computes. Its batches have the keys first; arguments are positions in them.
struct Grouping {
  struct Call {
    Aggregate aggregate;
    std::string name;
    std::vector<std::size_t> arguments;
  };

  std::vector<DataType> keys;
  std::vector<Call> calls;
};

/// Groups with the states of their aggregates. It belongs to one thread until it is read.
class GroupTable {
 public:
  GroupTable(const Grouping& grouping, const Settings& settings);
  GroupTable(const GroupTable&) = delete;
  GroupTable& operator=(const GroupTable&) = delete;

  void add(const Batch& batch);
  void merge(GroupTable& other);
  /// Brings the states up to date. Call it before read().
  void flush();

  [[nodiscard]] std::size_t size() const { return grouper_.group_count(); }
  /// Overwrites a column for each key, and then one for each call.
  void read(std::size_t first, std::size_t count, std::span<Column> out) const;

 private:
  /// The calls that draw on one summary of a column.
  struct Summarised {
    Summarised(GroupTable& table, std::size_t position);

    std::size_t column;  ///< kRows for the summary that only counts rows.
    std::vector<std::size_t> calls;
    NumericSummary summary;
  };
  static constexpr std::size_t kRows = SIZE_MAX;

  Summarised& summary_of(std::size_t column);
  void choose_row_counter(const Batch& batch);
  void summarise(Summarised& summarised, const Batch& batch, const Slots& slots);
  void update(std::span<const std::size_t> calls, const Batch& batch, const Slots& slots);

  const Grouping& grouping_;
  Grouper grouper_;
  std::vector<std::unique_ptr<AggregateStates>> states_;
  std::deque<Summarised> summaries_;
  std::vector<std::size_t> all_calls_;
  std::vector<std::size_t> plain_calls_;
  /// count() rides on the first summary for as long as that column has no NULL.
  std::vector<std::size_t> riding_calls_;

  Column one_value_{Physical::kInt64};
  std::uint64_t one_value_id_ = new_dictionary_id();
  Buffer<GroupId> groups_;
  std::vector<Column> rooms_;
  std::vector<Vector> arguments_;
  Column strays_;
};

}  // namespace tallystick
