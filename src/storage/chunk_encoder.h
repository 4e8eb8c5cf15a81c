#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include "column/column.h"
#include "storage/part_index.h"

namespace tallystick {

/// Lays out one column of a row group as Parquet stores it, before compression.
class ChunkEncoder {
 public:
  using Bytes = Buffer<std::uint8_t>;

  /// Takes the rows `order` of a column of CodedRows::all(), which must last until the next call.
  PageEncoding start(const Vector& column, std::span<const std::uint32_t> order);

  /// Makes `out` the entries, and returns how many there are. It must stay so until the next
  /// start().
  std::size_t write_dictionary(Bytes& out);

  /// Moves on to the next page, and returns its rows as a flat vector.
  Vector next_page();
  void write_levels(Bytes& out);
  void write_values(Bytes& out);

 private:
  bool renumber_strings();
  bool number_values();

  Vector column_;
  std::span<const std::uint32_t> order_;
  PageEncoding encoding_ = PageEncoding::kPlain;
  Column entries_;
  Buffer<Code> codes_;  ///< One for each row, with NULL too.
  Buffer<Code> own_codes_;
  std::size_t first_row_ = 0;
  std::size_t end_row_ = 0;
  Column page_;
  Buffer<Code> numbers_;
  Bytes plain_;
};

/// Of a flat vector.
[[nodiscard]] Bounds bounds_of(const Vector& values);

}  // namespace tallystick
