#pragma once

#include "column/encoding.h"

namespace tallystick {

/// Appends the array or map whose elements are the rows of `parts` from `first` up to `end`. For a
/// tuple, that is one row.
inline void encode_rows(const DataType& type, std::span<const Column> parts, std::size_t first,
                        std::size_t end, Bytes& out) {
  for (std::size_t row = first; row < end; ++row) {
    if (!type.is_tuple()) out += kOneMore;
    for (std::size_t i = 0; i < parts.size(); ++i)
      encode_value(type.parts[i], parts[i].view(), row, out);
  }
  if (!type.is_tuple()) out += kNoMore;
}

}  // namespace tallystick
