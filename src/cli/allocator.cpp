// conda-forge's mimalloc does not replace malloc, so the program names it for all that C++
// allocates.
#include <mimalloc-new-delete.h>
