#pragma once

#include <cstdint>
#include "aggregates/aggregate.h"

namespace tallystick {

// A table's summed column has a hidden one beside it. Where the column's type cannot hold a total,
// the hidden one has its state, and the column the nearest float, or else 0. Elsewhere it is empty.

enum class Total : std::uint8_t {
  kChecked,  ///< As sum gives it.
  kStored,   ///< For the column. It never fails.
  kExact,    ///< For the hidden one.
};

/// The sum of a number of type `argument`, in the type `result`. The hidden column may be a second
/// argument.
[[nodiscard]] Aggregate bind_summed(const DataType& argument, bool has_exact,
                                    const DataType& result, Total total);

}  // namespace tallystick
