#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <span>

#include "column/column.h"

namespace tallystick {

/// The one spelling of a row's key.
template <typename T>
[[nodiscard]] T canonical_key(const Vector& key, std::size_t row) {
  const T value = key.is_null(row) ? T{} : key.as<T>()[row];
  if constexpr (std::is_floating_point_v<T>) {
    return std::isnan(value) ? std::numeric_limits<T>::quiet_NaN() : value + T{0};
  } else {
    return value;
  }
}

/// Gives each distinct row of some key columns a dense number, by hashing.
/// NULL is one key, -0 is the same key as 0, and all NaNs are one key.
class KeyIndex {
 public:
  enum class Kind : std::uint8_t { kPacked64, kPacked128, kBytes };

  /// Packs the keys into 64 or 128 bits where they fit, and into bytes otherwise.
  [[nodiscard]] static std::unique_ptr<KeyIndex> make(std::span<const DataType> types);
  virtual ~KeyIndex() = default;

  /// Writes a number for each row of the flat vectors `keys`, adding the rows that are new.
  virtual void number(std::span<const Vector> keys, std::uint32_t* numbers) = 0;
  /// The same for an index of types that are not Nullable, but it adds nothing, so threads may call
  /// it at once. A row that is not there, or has a NULL, gets kNotFound.
  void find(std::span<const Vector> keys, std::uint32_t* numbers) const;
  static constexpr std::uint32_t kNotFound = UINT32_MAX;

  /// Makes room for this many distinct rows in all.
  virtual void reserve(std::size_t count) = 0;
  [[nodiscard]] virtual Kind kind() const = 0;
  [[nodiscard]] virtual std::size_t size() const = 0;
  /// Overwrites one column a key with the rows numbered from `first`.
  /// Their strings hold until the index changes.
  virtual void read(std::size_t first, std::size_t count, std::span<Column> keys) const = 0;

 private:
  virtual void find_values(std::span<const Vector> keys, std::uint32_t* numbers) const = 0;
};

}  // namespace tallystick
