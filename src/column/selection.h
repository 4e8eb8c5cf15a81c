#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "column/column.h"

namespace tallystick {

/// Some of the rows of one batch.
class Selection {
 public:
  /// Reused room for one selected vector.
  struct Room {
    /// Any rows of `vector`, in any order. A dictionary is kept.
    [[nodiscard]] Vector gather(const Vector& vector, std::span<const std::uint32_t> rows);

    Column values;
    Buffer<Code> codes;
  };

  struct BatchRoom {
    std::vector<Room> columns;
    Batch batch;
  };

  /// Chooses the rows whose flag is not 0, or with `inverted` those whose flag is.
  void choose(std::span<const std::uint8_t> flags, bool inverted = false);
  /// Chooses the rows where a UInt8 vector is neither 0 nor NULL.
  void choose_true(const Vector& condition);

  [[nodiscard]] std::size_t size() const { return count_; }
  [[nodiscard]] std::span<const std::uint32_t> rows();
  /// The chosen rows of `vector`. A dictionary is kept.
  [[nodiscard]] Vector apply(const Vector& vector, Room& room);
  [[nodiscard]] const Batch& apply(const Batch& batch, BatchRoom& room);
  void apply(const std::uint32_t* values, Buffer<std::uint32_t>& out) const;

 private:
  std::array<std::uint64_t, kBatchRows / 64 + 1> bits_{};
  std::size_t total_ = 0;
  std::size_t count_ = 0;
  Buffer<std::uint32_t> rows_;  ///< Made when first needed.
  Buffer<std::uint8_t> flags_;
  Column flat_condition_;
};

}  // namespace tallystick
