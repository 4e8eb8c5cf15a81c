#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "catalog/part.h"

namespace tallystick {

/// The integers of a page in BYTE_STREAM_SPLIT, whose bounds show that their top bytes are all the
/// same. Those are the last streams, which then need not even be expanded.
struct NarrowStreams {
  /// Nothing if the values are no integers, or all their bytes vary. `width` is 4 or 8.
  [[nodiscard]] static std::optional<NarrowStreams> of(const Bounds& bounds, std::size_t width);

  /// Writes `count` values in PLAIN. Both lie in padded memory.
  void join(const std::uint8_t* streams, std::size_t count, std::uint8_t* out) const;

  std::size_t width;
  std::size_t varying;  ///< Of the low bytes.
  std::uint64_t top;    ///< The others, in their place.
};

}  // namespace tallystick
