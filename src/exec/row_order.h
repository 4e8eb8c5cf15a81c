#pragma once

#include <span>

#include "base/numbers.h"
#include "column/column.h"

namespace tallystick {

/// NaN lies between the values and NULL, in either direction.
struct SortColumn {
  std::size_t position = 0;
  bool descending = false;
  bool nulls_first = false;
};

/// The numbers of the rows in sorted order. Equal rows keep theirs.
[[nodiscard]] Buffer<std::uint32_t> sorted_rows(const RowStore& rows,
                                                std::span<const SortColumn> keys);

/// The same of flat columns, which may be longer than a batch.
[[nodiscard]] Buffer<std::uint32_t> sorted_rows(const Batch& rows,
                                                std::span<const SortColumn> keys);

/// Negative, 0 or positive as row `a` of `left` sorts before, with or after row `b` of `right`.
[[nodiscard]] int compare_rows(const Batch& left, std::size_t a, const Batch& right, std::size_t b,
                               std::span<const SortColumn> keys);

/// Flags the rows of a flat vector whose sort_prefixes() are at most `worst`.
void flag_no_worse(const Vector& values, const SortColumn& key, UInt128 worst, std::uint8_t* flags);

/// For each row of a flat vector, a number that does not fall as the rows rise in sorted order.
void sort_prefixes(const Vector& values, const SortColumn& key, Buffer<UInt128>& prefixes);

}  // namespace tallystick
