#include "base/budget_containers.h"

#include <memory>

#include "base/memory_budget.h"

namespace tallystick {

static_assert(sizeof(Reservation) == 16, "It stands in front of the memory, and keeps it aligned.");

void* allocate_counted(std::size_t bytes) {
  Reservation reservation(sizeof(Reservation) + bytes);
  return new (::operator new(sizeof(Reservation) + bytes)) Reservation(std::move(reservation)) + 1;
}

void free_counted(void* memory) {
  Reservation* reservation = static_cast<Reservation*>(memory) - 1;
  std::destroy_at(reservation);
  ::operator delete(reservation);
}

}  // namespace tallystick
