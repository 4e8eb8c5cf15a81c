#include "base/heap.h"

#include <cstdlib>

#ifdef TALLYSTICK_MIMALLOC
#include <mimalloc.h>
#endif

namespace tallystick {

#ifdef TALLYSTICK_MIMALLOC
namespace {

// Within the usual second, a steady load would give its memory back and fault it in again.
[[gnu::constructor]] void keep_freed_memory() {
  mi_option_set_default(mi_option_purge_delay, 10'000);
}

}  // namespace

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
