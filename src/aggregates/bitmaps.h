#pragma once

#include "aggregates/aggregate.h"

namespace tallystick {

/// The type of the integers in a state of groupBitmap, or nothing if `type` is no such state.
[[nodiscard]] std::optional<DataType> bitmap_element(const DataType& type,
                                                     const Settings& settings);

/// The members of such a state, as an array. It is no SQL function, but stands behind
/// bitmapToArray.
[[nodiscard]] Aggregate bitmap_members(const DataType& bitmap, const Settings& settings);

}  // namespace tallystick
