#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "exec/partitions.h"
#include "exec/pipeline.h"

namespace tallystick {

/// The rows of several threads, cut into hash partitions by their first columns.
class PartitionedRows {
 public:
  PartitionedRows(std::vector<DataType> types, std::size_t key_count, Workspace& workspace)
      : types_(std::move(types)), key_count_(key_count), workspace_(workspace) {}

  [[nodiscard]] static std::size_t count() { return Partitions::count_at(0); }

  /// For one thread.
  [[nodiscard]] std::unique_ptr<Operator> make_operator();
  /// Gives a partition's rows, once. Threads may take different ones at once. Returns false if
  /// `sink` did.
  bool take(std::size_t partition, const BatchSink& sink);

 private:
  std::vector<DataType> types_;
  std::size_t key_count_;
  Workspace& workspace_;
  std::deque<Partitions> parts_;
};

}  // namespace tallystick
