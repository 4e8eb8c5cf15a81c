#pragma once

// Batches as bytes for another process, column by column. Integers and the lengths of strings take
// only the bytes that their range needs. Packed batches may simply be put end to end.

#include <span>
#include <string_view>
#include <vector>

#include "column/encoding.h"

namespace tallystick {

/// It belongs to one thread.
class BatchPacker {
 public:
  void append(const Batch& batch, Bytes& out);

 private:
  Column flat_;
  Buffer<std::uint64_t> lengths_;
};

/// It belongs to one thread.
class BatchUnpacker {
 public:
  explicit BatchUnpacker(std::span<const DataType> types) : columns_(columns_for(types)) {}

  /// Takes a batch off the front of `bytes`, which need no padding. It holds until the next call.
  [[nodiscard]] const Batch& take(std::string_view& bytes);

 private:
  std::vector<Column> columns_;
  Buffer<char> padded_;
  Buffer<std::uint64_t> lengths_;
  Batch batch_;
};

}  // namespace tallystick
