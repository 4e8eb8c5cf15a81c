#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "column/data_type.h"

namespace tallystick {

/// The most rows in a batch: few enough that its columns stay in the cache.
inline constexpr std::size_t kBatchRows = 4096;

/// One value by itself, in the widest form of its physical type. std::monostate is NULL.
using Value = std::variant<std::monostate, std::uint64_t, std::int64_t, double, std::string>;

[[nodiscard]] inline bool is_null(const Value& value) { return value.index() == 0; }

using Code = std::uint32_t;

/// A view of one column of some rows. It owns nothing; a Column does.
///
/// A flat vector has a value for each row. A dictionary vector has a code for each row, which
/// picks one of its entries; NULL is an entry like any other. A run is a dictionary vector whose
/// codes are all the same, and so is a constant.
///
/// Values, codes and the bytes of strings all lie in padded memory (kPaddingBytes). Under a NULL
/// lies some valid value of the type.
struct Vector {
  Physical physical = Physical::kUInt8;
  std::size_t size = 0;
  const void* values = nullptr;         ///< One for each row, or for each entry.
  const std::uint8_t* nulls = nullptr;  ///< 1 beside each value that is NULL; absent if none is.

  const Code* codes = nullptr;
  std::size_t entry_count = 0;
  /// While this stays the same, entries are only ever added, so work done on them can be kept.
  std::uint64_t dictionary_id = 0;
  bool is_run = false;

  [[nodiscard]] bool has_dictionary() const { return codes != nullptr; }
  template <typename T>
  [[nodiscard]] const T* as() const {
    return static_cast<const T*>(values);
  }
  /// For flat vectors.
  [[nodiscard]] bool is_null(std::size_t row) const { return nulls != nullptr && nulls[row] != 0; }

  /// The entries of a dictionary vector, as a flat one.
  [[nodiscard]] Vector entries() const { return {physical, entry_count, values, nulls}; }
  /// A dictionary vector whose entries are this flat vector.
  [[nodiscard]] Vector with_codes(std::span<const Code> row_codes, std::uint64_t id) const {
    return {physical, row_codes.size(), values, nulls, row_codes.data(), size, id};
  }
  /// The only value of this flat vector, `rows` times. At most kBatchRows.
  [[nodiscard]] Vector repeated(std::size_t rows, std::uint64_t id) const;
  [[nodiscard]] Vector slice(std::size_t first, std::size_t count) const;
  [[nodiscard]] Value value(std::size_t row) const;
};

/// Never 0, and never the same twice.
[[nodiscard]] std::uint64_t new_dictionary_id();

/// At most kBatchRows rows. It holds until its producer is next called; to keep rows, copy them.
struct Batch {
  std::size_t rows = 0;
  std::vector<Vector> columns;
};

struct Field {
  std::string name;
  DataType type;
};

using Schema = std::vector<Field>;

}  // namespace tallystick
