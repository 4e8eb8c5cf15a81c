// conda-forge's mimalloc does not replace malloc, so the program does. The C libraries gain too:
// librdkafka frees each message in another thread than has made it, which glibc needs a lock for.
#include <malloc.h>
#include <mimalloc-new-delete.h>

#include <cstdlib>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

void* malloc(std::size_t size) noexcept { return mi_malloc(size); }
void* calloc(std::size_t count, std::size_t size) noexcept { return mi_calloc(count, size); }
void* realloc(void* memory, std::size_t size) noexcept { return mi_realloc(memory, size); }
void free(void* memory) noexcept { mi_free(memory); }
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return mi_aligned_alloc(alignment, size);
}
void* memalign(std::size_t alignment, std::size_t size) noexcept {
  return mi_memalign(alignment, size);
}
int posix_memalign(void** memory, std::size_t alignment, std::size_t size) noexcept {
  return mi_posix_memalign(memory, alignment, size);
}
void* valloc(std::size_t size) noexcept { return mi_valloc(size); }
void* pvalloc(std::size_t size) noexcept { return mi_pvalloc(size); }
std::size_t malloc_usable_size(void* memory) noexcept { return mi_usable_size(memory); }
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
