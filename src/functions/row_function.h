// For functions whose work on one row outweighs a call: those of arrays and texts.

#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include <algorithm>
#include "base/numbers.h"
#include "column/encoding.h"
#include "functions/function.h"

namespace tallystick {

/// Elements, still encoded. That of a map is a key and its value.
using Items = std::span<std::string_view>;

/// One row's arguments, and the place for its result.
class Row {
 public:
  Row(const KernelInput& input, std::span<const DataType> types, const DataType& result,
      Column& out)
      : input_(input), types_(types), result_(result), out_(out), items_(types.size()) {}

  /// Gives a result for each row. See by_rows().
  void run(const std::function<void(Row&)>& compute);

  [[nodiscard]] std::size_t size() const { return types_.size(); }
  [[nodiscard]] const DataType& type(std::size_t i) const { return types_[i]; }
  template <typename T>
  [[nodiscard]] T at(std::size_t i) const {
    return input_.arguments[i].as<T>()[row_];
  }
  [[nodiscard]] std::string_view text(std::size_t i) const { return at<std::string_view>(i); }
  /// An argument that was converted to Int64, or `absent` if there is none.
  [[nodiscard]] std::int64_t integer(std::size_t i, std::int64_t absent = 0) const {
    return i < size() ? at<std::int64_t>(i) : absent;
  }
  [[nodiscard]] bool is_null(std::size_t i) const { return input_.arguments[i].is_null(row_); }
  /// Of an array or a map. They may be reordered.
  [[nodiscard]] Items items(std::size_t i);
  /// It holds until the next call.
  [[nodiscard]] std::string_view encoded(std::size_t i);

  // Exactly one of these ends a row.
  /// A value of the result's physical type. A string is copied.
  template <typename T>
  void give(T value) {
    out_.push(value);
  }
  void give_encoded(std::string_view value) { decode_value(result_, value, out_); }
  void give_items(std::span<const std::string_view> items);
  void give_default() { out_.append(default_value(result_)); }
  /// What `bytes` holds, as a string.
  void give_bytes() { give(std::string_view(bytes)); }
  /// What add_item() and add_text() have added, as an array.
  void give_array() { give(std::string_view(bytes += kNoMore)); }

  void add_item(std::string_view encoded) { (bytes += kOneMore) += encoded; }
  void add_text(std::string_view text) { add_value(TypeId::kString, text); }
  template <typename T>
  void add_value(const DataType& type, T value) {
    encode_value(type, {type.physical(), 1, &value}, 0, bytes += kOneMore);
  }

  Bytes bytes;  ///< Empty at the start of each row.

 private:
  const KernelInput& input_;
  std::span<const DataType> types_;
  const DataType& result_;
  Column& out_;
  std::size_t row_ = 0;
  std::vector<Buffer<std::string_view>> items_;
  Bytes encoded_;
};

/// Ends a definition. `compute` is shared by threads, and is not called for unwanted rows. If it
/// throws for some values, `may_fail` must say so.
[[nodiscard]] ExpressionPtr by_rows(Call& call, const DataType& result,
                                    std::function<void(Row&)> compute, bool may_fail = false);
inline constexpr bool kMayFail = true;

/// Checks the arguments against letters, of which the last stands for all further ones: s a string,
/// a an array, m a map, i an integer (converted to Int64), f a number (to Float64), - anything.
void require_kinds(Call& call, std::string_view letters);

/// The start and the size of a part of `size` things, by an offset counted from 1. A negative
/// offset counts from the end, and a negative length leaves that many off.
[[nodiscard]] inline std::pair<std::size_t, std::size_t> cut_span(Int128 size, Int128 offset,
                                                                  Int128 length) {
  if (offset == 0) return {0, 0};
  const Int128 start = offset > 0 ? offset - 1 : size + offset;
  const Int128 first = std::clamp<Int128>(start, 0, size);
  const Int128 last = std::clamp(length < 0 ? size + length : start + length, first, size);
  return {first, last - first};
}

/// The most elements or bytes that one call may make of a count.
inline constexpr std::int64_t kLargestMadeValue = 500'000'000;
/// Throws if `size` is negative or past that.
std::size_t checked_size(Int128 size);

}  // namespace tallystick
