#pragma once

#include <cstddef>

namespace tallystick {

// For all that may be large. In Python's process `new` is the C library's, which gives large blocks
// back to the system at once, so that each of their pages faults again.

/// Null if the system refuses. `bytes` is a multiple of `alignment`.
[[nodiscard]] void* take_memory(std::size_t bytes, std::size_t alignment);
void give_back(void* memory);

}  // namespace tallystick
