#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>
#include "column/selection.h"
#include "exec/grouping.h"
#include "exec/row_order.h"
#include "formats/source.h"

namespace tallystick {

/// Groups rows of which those with one key stand together, with no hash table. A group's keys pass
/// on as they came. It belongs to one thread.
///
/// Batches have the grouping's first input. No key is a float, and a dictionary has no entry twice.
class AdjacentGroups {
 public:
  AdjacentGroups(const Grouping& grouping, BatchSink sink);

  /// Long groups are better served by the kernels of a GroupTable.
  [[nodiscard]] bool are_short_in(const Batch& batch);

  // These return false if the sink did.
  bool add(const Batch& batch);
  /// Ends the last group.
  bool close();

 private:
  void find_starts(const Batch& batch);
  bool emit(std::size_t count);

  const Grouping& grouping_;
  BatchSink sink_;
  std::vector<SortColumn> keys_;
  /// The first of each is that of the open group, if there is one.
  std::vector<std::unique_ptr<AggregateStates>> states_;
  RowStore open_key_;
  Buffer<std::uint8_t> is_start_{kBatchRows};
  Selection starts_;
  Buffer<GroupId> groups_{kBatchRows};
  std::vector<Selection::Room> rooms_;
  std::vector<Column> arguments_;
  Batch output_;
};

}  // namespace tallystick
