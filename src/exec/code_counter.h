#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include "aggregates/aggregate.h"
#include "column/column.h"
#include "column/selection.h"
#include "exec/grouper.h"

namespace tallystick {

/// Counts the rows of a dictionary vector by their codes, so that a group is touched once a
/// dictionary.
class CodeCounter {
 public:
  using Take = std::function<void(std::span<const Summary>, std::span<const GroupId>)>;

  /// `take` gets summaries that have only counts.
  CodeCounter(Grouper& grouper, bool finds_runs, Take take)
      : grouper_(grouper), finds_runs_(finds_runs), take_(std::move(take)) {}

  /// It may add groups, and may flush before that.
  void add(const Vector& key);
  void flush();

 private:
  Grouper& grouper_;
  bool finds_runs_;
  Take take_;
  std::uint64_t dictionary_id_ = 0;
  std::size_t rows_ = 0;
  Buffer<std::uint32_t> counts_;
  Buffer<Code> used_;       ///< The codes that have a count.
  Buffer<GroupId> groups_;  ///< Theirs.
  Buffer<Summary> summaries_;
  Buffer<std::uint8_t> is_new_;
  Selection selection_;
  Buffer<Code> new_codes_;
  Column new_keys_;
};

}  // namespace tallystick
