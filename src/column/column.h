#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "column/vector.h"

namespace tallystick {

/// Owns flat values of one physical type. It serves as reused room for one batch (overwrite,
/// gather), or as a growing store of rows (append).
class Column {
 public:
  Column() = default;
  explicit Column(Physical physical) : physical_(physical) {}

  [[nodiscard]] Physical physical() const { return physical_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Holds until the column changes.
  [[nodiscard]] Vector view() const {
    return {physical_, size_, values_.data(), nulls_.empty() ? nullptr : nulls_.data()};
  }

  /// Drops what it holds, and gives room for `rows` values that are not NULL.
  template <typename T>
  T* overwrite(std::size_t rows) {
    clear();
    return extend<T>(rows);
  }
  /// Gives room for `rows` more values that are not NULL.
  template <typename T>
  T* extend(std::size_t rows) {
    return static_cast<T*>(extend_bytes(rows));
  }
  /// Adds one value of the physical type, with the bytes of a string.
  template <typename T>
  void push(T value) {
    if constexpr (kIsString<T>) value = arena_.copy(value);
    *extend<T>(1) = value;
  }

  /// The values of all rows, to be changed.
  template <typename T>
  T* edit() {
    return reinterpret_cast<T*>(values_.data());
  }
  /// The NULL flags of all rows, to be changed.
  std::uint8_t* edit_nulls();
  /// Room for the bytes of this column's strings.
  Arena& arena() { return arena_; }

  /// Becomes the given rows of a flat vector. Strings still point where they did.
  void gather(const Vector& flat, std::span<const std::uint32_t> rows);
  /// Copies rows, with the bytes of their strings.
  void append(const Vector& vector);
  void append(const Value& value, std::size_t count = 1);
  void clear();
  void reset(Physical physical);

 private:
  void* extend_bytes(std::size_t rows);
  void append_shallow(const Vector& flat, std::span<const std::uint32_t> rows);

  Physical physical_ = Physical::kUInt8;
  std::size_t size_ = 0;
  Buffer<std::byte> values_;
  Buffer<std::uint8_t> nulls_;  ///< Empty, or one for each row.
  Arena arena_;
};

/// `vector` itself if it is flat, or else its rows written out in `room`.
[[nodiscard]] Vector flatten(const Vector& vector, Column& room);

/// Flags the rows where any of the flat `vectors` is NULL. Returns false, and leaves `flags` alone,
/// if none of them has NULL flags.
bool merge_nulls(std::span<const Vector> vectors, Buffer<std::uint8_t>& flags);

/// Sets each of `flags` whose twin in `more` is set.
void add_flags(const std::uint8_t* more, std::span<std::uint8_t> flags);

/// Rows that are kept beyond their batch.
class RowStore {
 public:
  RowStore() = default;
  explicit RowStore(std::span<const DataType> types);

  [[nodiscard]] std::size_t size() const { return rows_; }
  [[nodiscard]] std::span<const Column> columns() const { return columns_; }
  void append(const Batch& batch);
  void append_row(std::span<const Value> values);
  void clear();
  /// Points `batch` at the rows from `first` on, as many as a batch holds.
  void read(std::size_t first, Batch& batch) const;

 private:
  std::vector<Column> columns_;
  std::size_t rows_ = 0;
};

[[nodiscard]] std::vector<Column> columns_for(std::span<const DataType> types);
/// Points the columns of `batch` at these.
void view_columns(std::span<const Column> columns, Batch& batch);
/// Makes `out` some rows of `batch`.
const Batch& slice(const Batch& batch, std::size_t first, std::size_t count, Batch& out);

[[nodiscard]] std::vector<DataType> types_of(const Schema& schema);

}  // namespace tallystick
