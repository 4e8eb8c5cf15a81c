#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace tallystick {

/// Calls `add` with each row, from four stretches in turn. In sorted rows, each addition to a total
/// would otherwise wait for the last.
template <typename Add>
[[gnu::always_inline]] inline void in_turns(std::size_t rows, Add add) {
  const std::size_t quarter = rows / 4;
  for (std::size_t row = 0; row < quarter; ++row) {
    for (std::size_t i = 0; i < 4; ++i) add(row + i * quarter);
  }
  for (std::size_t row = 4 * quarter; row < rows; ++row) add(row);
}

/// Adds each code to its count, and flags one row of each whose count was 0.
/// Listing those rows in the same loop would make every load wait for the store before it.
template <typename Number, typename Count>
void count_codes(std::span<const Number> codes, Count* counts, std::uint8_t* is_new) {
  in_turns(codes.size(), [=, rows = codes.data()](std::size_t row) {
    is_new[row] = counts[rows[row]]++ == 0 ? 1 : 0;
  });
}

}  // namespace tallystick
