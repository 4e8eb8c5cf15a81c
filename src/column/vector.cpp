#include "column/vector.h"

#include <array>
#include <atomic>

#include "base/buffer.h"

namespace tallystick {

Vector Vector::repeated(std::size_t rows, std::uint64_t id) const {
  static constexpr std::array<Code, kBatchRows + kPaddingBytes> kZeros{};
  expect(rows <= kBatchRows);
  Vector run = with_codes({kZeros.data(), rows}, id);
  run.is_run = true;
  return run;
}

Vector Vector::slice(std::size_t first, std::size_t count) const {
  Vector part = *this;
  part.size = count;
  if (has_dictionary()) {
    part.codes += first;
  } else {
    part.values = as<std::byte>() + first * width_of(physical);
    if (nulls != nullptr) part.nulls += first;
  }
  return part;
}

Value Vector::value(std::size_t row) const {
  const std::size_t at = has_dictionary() ? codes[row] : row;
  if (is_null(at)) return {};
  return dispatch(physical, [&]<typename T>() -> Value {
    if constexpr (kIsString<T>) {
      return std::string(as<T>()[at]);
    } else if constexpr (std::is_floating_point_v<T>) {
      return double{as<T>()[at]};
    } else if constexpr (std::is_signed_v<T>) {
      return std::int64_t{as<T>()[at]};
    } else {
      return std::uint64_t{as<T>()[at]};
    }
  });
}

std::uint64_t new_dictionary_id() {
  static std::atomic<std::uint64_t> last = 0;
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

}  // namespace tallystick
