#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "column/vector.h"

namespace tallystick {

/// The count, exact sum, minimum and maximum of fewer than 2^18 numbers, in four lanes. To add
/// one cell to another is to add the first two lanes and take the minimum of the last two.
struct alignas(32) Cell {
  /// A number is a whole multiple of some unit, below 2^kValueBits, and is cut at kLowBits. The
  /// sum of the low parts leaves the top of its lane to the count.
  static constexpr int kLowBits = 27;
  static constexpr int kValueBits = 72;
  static constexpr int kCountShift = 46;
  static constexpr std::uint64_t kOne = std::uint64_t{1} << kCountShift;
  static constexpr std::uint32_t kMostRows = (1 << (64 - kCountShift)) - 1;

  std::int64_t high = 0;
  std::uint64_t count_and_low = 0;  ///< The low part is signed.
  std::int64_t least = INT64_MAX;   ///< An order key.
  std::int64_t inverted_greatest = INT64_MAX;

  [[nodiscard]] std::uint32_t count() const { return (count_and_low + kOne / 2) >> kCountShift; }
  [[nodiscard]] std::int64_t low() const {
    return static_cast<std::int64_t>(count_and_low - count() * kOne);
  }
};

/// Where rows are added: row i goes to its slot of table i % 4. The tables may be the same one.
using CellTables = std::array<Cell*, 4>;

// In the kernels, `numbers` is a flat vector of Int64, UInt64 or Float64. The unit of a float is
// two to the power of `exponent`, from -1074 to 940. A float that is no multiple of the unit, or
// too large, or not finite, is a stray.

/// Writes a cell for each number; an empty one for NULLs and strays. Returns the count of strays.
std::size_t prepare_cells(const Vector& numbers, int exponent, Cell* cells);

/// Adds all numbers to `total`, unless there is a stray: then it returns false and adds none.
bool add_numbers_to_one(const Vector& numbers, int exponent, Cell& total);

/// Adds `cells[i]`, or with `codes` `cells[codes[i]]`, to the slot `slots[i]`, for each row i.
void add_cells(const Cell* cells, const Code* codes, const Code* slots, std::size_t rows,
               const CellTables& tables);

/// Adds `cells[codes[i]]` to `total`, for each row i.
void add_cells_to_one(const Cell* cells, const Code* codes, std::size_t rows, Cell& total);

}  // namespace tallystick
