#include "base/heap.h"

#include <cstdlib>

#ifdef TALLYSTICK_MIMALLOC
#include <mimalloc.h>
#endif

namespace tallystick {

#ifdef TALLYSTICK_MIMALLOC
void* take_memory(std::size_t bytes, std::size_t alignment) {
  return mi_malloc_aligned(bytes, alignment);
}
void give_back(void* memory) { mi_free(memory); }
#else
void* take_memory(std::size_t bytes, std::size_t alignment) {
  return std::aligned_alloc(alignment, bytes);
}
void give_back(void* memory) { std::free(memory); }
#endif

}  // namespace tallystick
