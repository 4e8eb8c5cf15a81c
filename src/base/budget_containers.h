#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace tallystick {

/// Memory that counts against this thread's budget until any thread frees it. Aligned to 16.
[[nodiscard]] void* allocate_counted(std::size_t bytes);
void free_counted(void* memory);

/// For small containers, of which each group may have one. They are not padded.
template <typename T>
struct BudgetAllocator {
  using value_type = T;

  BudgetAllocator() = default;
  template <typename Other>
  BudgetAllocator(const BudgetAllocator<Other>&) {}

  [[nodiscard]] T* allocate(std::size_t count) {
    return static_cast<T*>(allocate_counted(count * sizeof(T)));
  }
  void deallocate(T* memory, std::size_t) { free_counted(memory); }
  friend bool operator==(BudgetAllocator, BudgetAllocator) { return true; }
};

template <typename T>
using BudgetVector = std::vector<T, BudgetAllocator<T>>;
using BudgetString = std::basic_string<char, std::char_traits<char>, BudgetAllocator<char>>;

}  // namespace tallystick
