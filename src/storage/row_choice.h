#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>
#include "base/buffer.h"
#include "catalog/table.h"

namespace tallystick {

/// Which of the rows with one key a Replacing or Collapsing table keeps. They stand for all of
/// them: with earlier or later rows around them, they lead to the same choice.
struct RowChoice {
  /// The positions of the columns that it needs in a table, in the order in which choose() takes
  /// them.
  [[nodiscard]] static std::vector<std::size_t> inputs_of(const Definition& table);

  /// `order` has the rows by key, and within a key as they came. `starts` flags the first of each.
  /// With `is_oldest`, no rows came before these, so those that cancel each other can go.
  [[nodiscard]] static RowChoice choose(Engine engine, const Batch& inputs,
                                        std::span<const std::uint32_t> order,
                                        std::span<const std::uint8_t> starts, bool is_oldest);

  Buffer<std::uint32_t> rows;
  /// Of a Collapsing table, their new weights. A state row shows unless its weight is negative.
  Buffer<std::int64_t> weights;
};

}  // namespace tallystick
