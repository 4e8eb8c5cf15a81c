#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.h"

namespace tallystick {

/// Overwrites `out` with what a padded block of Snappy holds. Returns false if it is damaged.
///
/// Pages of keys and numbers are runs of very short elements, on which Snappy's own library takes
/// four times as long. That library is the plain twin of this.
[[nodiscard]] bool expand_snappy(std::span<const std::uint8_t> block, Buffer<std::uint8_t>& out);

}  // namespace tallystick
