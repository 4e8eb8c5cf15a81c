#pragma once

#include <span>
#include <vector>

#include "column/column.h"

namespace tallystick {

/// Turns batches into rows of bytes, which can be moved one by one and written to disk, and back.
/// The bytes never leave the process. It belongs to one thread.
///
/// A row is its tag, its size if that varies, the columns (a string as its length, and a flag after
/// each nullable one), and then the bytes of its strings.
class RowCodec {
 public:
  RowCodec(std::vector<DataType> types, std::uint8_t tag);

  /// Takes the next batch to write, and gives the size of each row.
  [[nodiscard]] std::span<const std::uint32_t> measure(const Batch& batch);

  /// Writes each of its rows at its place.
  void write(std::span<char* const> places);

  /// Takes rows with this tag off the front of padded `bytes`, up to a batch of them.
  /// Strings point into `bytes`.
  [[nodiscard]] const Batch& read(std::string_view& bytes);
  /// The bytes of a row that was just read.
  [[nodiscard]] std::string_view bytes_of(std::size_t row) const {
    return {starts_[row], starts_[row + 1]};
  }

 private:
  [[nodiscard]] std::size_t header_size() const { return has_strings_ ? 5 : 1; }

  std::vector<DataType> types_;
  char tag_;
  bool has_strings_ = false;
  std::size_t fixed_size_ = 0;

  std::vector<Column> rooms_;
  std::vector<Vector> flat_;
  Buffer<std::uint32_t> sizes_;
  Buffer<std::uint32_t> text_offsets_;
  Buffer<const char*> starts_;
  Batch batch_;
};

}  // namespace tallystick
