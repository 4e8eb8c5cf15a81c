#include "base/budget_containers.h"

#include <memory>

#include "base/heap.h"
#include "base/memory_budget.h"

namespace tallystick {

static_assert(sizeof(Reservation) == 16, "It stands in front of the memory, and keeps it aligned.");

void* allocate_counted(std::size_t bytes) {
  constexpr std::size_t kAlignment = alignof(std::max_align_t);
  Reservation reservation(sizeof(Reservation) + bytes);
  void* memory = take_memory(
      (sizeof(Reservation) + bytes + kAlignment - 1) / kAlignment * kAlignment, kAlignment);
  if (memory == nullptr) throw std::bad_alloc();
  return new (memory) Reservation(std::move(reservation)) + 1;
}

void free_counted(void* memory) {
  Reservation* reservation = static_cast<Reservation*>(memory) - 1;
  std::destroy_at(reservation);
  give_back(reservation);
}

}  // namespace tallystick
