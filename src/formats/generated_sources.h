#pragma once

#include <cstdint>
#include <memory>

#include "formats/source.h"

namespace tallystick {

/// One column, which counts up from `first`.
[[nodiscard]] std::unique_ptr<Source> make_numbers_source(std::uint64_t first, std::uint64_t count,
                                                          std::uint64_t step = 1,
                                                          std::string name = "number");

/// From neighbouring pieces of its Division.
[[nodiscard]] std::unique_ptr<Source> unpack_numbers(std::string_view head,
                                                     std::string_view pieces);

/// Rows that are already in memory.
[[nodiscard]] std::unique_ptr<Source> make_rows_source(const Schema& schema, RowStore rows);
/// The same in blocks, each of which is a split.
[[nodiscard]] std::unique_ptr<Source> make_rows_source(
    const Schema& schema, std::vector<std::shared_ptr<const RowStore>> blocks);

struct RandomShape {
  std::uint64_t seed;
  std::uint64_t longest_string;
  std::uint64_t longest_array;
};

/// Rows without end. The same seed gives the same rows.
[[nodiscard]] std::unique_ptr<Source> make_random_source(const Schema& schema, RandomShape shape);

}  // namespace tallystick
