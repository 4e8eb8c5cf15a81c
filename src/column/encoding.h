#pragma once

// Any value as bytes that mark their own end, and that sort and compare as the value does.
//
// Arrays, tuples, maps and the values of wide_values.h lie in vectors in this form, so that
// grouping, sorting and spilling need to know nothing of them. Aggregate states store it, so it
// must not change.
//
//   Nullable  0 and the value, or 1 for NULL
//   number    big-endian, with the sign bit flipped; all bits of a negative float. -0 is 0, and
//             there is one NaN. A wide value has 16 bytes
//   String    its bytes with 255 after each 0, and then 0, 0
//   Array     1 before each element, and then 0. A Map is an array of pairs
//   Tuple     its fields
//
// Decoding takes any bytes: what is missing reads as zeros.

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/budget_containers.h"
#include "column/column.h"

namespace tallystick {

using Bytes = BudgetString;

inline constexpr char kOneMore = 1;
inline constexpr char kNoMore = 0;

/// Appends a row of a flat vector of `type`.
void encode_value(const DataType& type, const Vector& flat, std::size_t row, Bytes& out);
/// Appends the array of all rows of a flat vector.
void encode_array(const DataType& element, const Vector& flat, Bytes& out);

// These take something off the front of `bytes`.

/// Whether the array has another element, which then comes next.
[[nodiscard]] inline bool take_one_more(std::string_view& bytes) {
  const bool has_more = !bytes.empty() && bytes[0] != kNoMore;
  bytes.remove_prefix(bytes.empty() ? 0 : 1);
  return has_more;
}
/// One value, still encoded.
std::string_view take_encoded(const DataType& type, std::string_view& bytes);
/// One value, which it appends to `out`.
void decode_value(const DataType& type, std::string_view& bytes, Column& out);

/// Whether the encoding of `type` can hold a NULL or NaN, which sort after all values.
[[nodiscard]] bool may_hold_gaps(const DataType& type);
/// Changes an encoded value so that they sort before all values. It is then good only as a key.
void put_gaps_first(const DataType& type, std::span<char> encoded);

/// Room for one decoded value.
class DecodedValue {
 public:
  /// A flat vector of one row, not padded. It holds until the next call, and while `bytes` do.
  [[nodiscard]] Vector take(const DataType& type, std::string_view& bytes);

 private:
  alignas(std::string_view) std::array<std::byte, sizeof(std::string_view)> value_{};
  std::uint8_t is_null_ = 0;
  std::string text_;
};

/// The default of any AggregateFunction. It is not empty, so that a blanked state is an error.
inline constexpr std::string_view kStateOfNoRows = "no rows";

/// NULL, 0, the empty string or array, or a tuple of those.
[[nodiscard]] Value default_value(const DataType& type);

/// Encodes the rows of several columns, as tuples.
class RowEncoder {
 public:
  explicit RowEncoder(std::span<const DataType> types) : types_(types.begin(), types.end()) {}

  /// The vectors are flat. The rows hold until the next call, and are not padded.
  std::span<const std::string_view> encode(std::span<const Vector> columns);
  [[nodiscard]] std::string_view operator[](std::size_t row) const { return rows_[row]; }

 private:
  std::vector<DataType> types_;
  Bytes bytes_;
  Buffer<std::size_t> ends_;
  Buffer<std::string_view> rows_;
};

/// What is within the arrays, maps or tuples of a vector.
struct Elements {
  void unpack(const DataType& type, const Vector& flat);

  std::vector<Column> parts;   ///< One for each part of the type. They may outgrow a batch.
  Buffer<std::uint32_t> rows;  ///< The row of each element.
};

}  // namespace tallystick
