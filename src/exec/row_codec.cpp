#include "exec/row_codec.h"

#include <cstring>

#include "base/numbers.h"

namespace tallystick {

RowCodec::RowCodec(std::vector<DataType> types, std::uint8_t tag)
    : types_(std::move(types)),
      tag_(static_cast<char>(tag)),
      rooms_(types_.size()),
      flat_(types_.size()) {
  for (const DataType& type : types_) {
    const bool is_string = type.physical() == Physical::kString;
    has_strings_ = has_strings_ || is_string;
    fixed_size_ += (is_string ? sizeof(std::uint32_t) : type.width()) + (type.nullable ? 1 : 0);
  }
  fixed_size_ += header_size();
}

std::span<const std::uint32_t> RowCodec::measure(const Batch& batch) {
  const std::size_t rows = batch.rows;
  sizes_.assign(rows, fixed_size_);
  std::uint32_t* sizes = sizes_.data();
  for (std::size_t i = 0; i < flat_.size(); ++i) {
    flat_[i] = flatten(batch.columns[i], rooms_[i]);
    if (flat_[i].physical != Physical::kString) continue;
    const auto* texts = flat_[i].as<std::string_view>();
    std::uint64_t all_bits = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      const std::uint64_t size = sizes[row] + texts[row].size();
      sizes[row] = size;
      all_bits |= size;
    }
    if (all_bits > UINT32_MAX)
      fail(ErrorCode::kMemoryLimitExceeded,
           "A row or a group of more than 4 GiB cannot be set aside.");
  }
  return sizes_;
}

void RowCodec::write(std::span<char* const> places) {
  const std::size_t rows = places.size();
  char* const* __restrict at = places.data();
  const char tag = tag_;
  for (std::size_t row = 0; row < rows; ++row) *at[row] = tag;
  std::uint32_t* __restrict text_offsets = nullptr;
  if (has_strings_) {
    const std::uint32_t* sizes = sizes_.data();
    for (std::size_t row = 0; row < rows; ++row)
      std::memcpy(at[row] + 1, sizes + row, sizeof(*sizes));
    text_offsets_.assign(rows, fixed_size_);
    text_offsets = text_offsets_.data();
  }
  std::size_t field = header_size();
  for (std::size_t i = 0; i < flat_.size(); ++i) {
    const Vector column = flat_[i];
    field += dispatch(column.physical, [=]<typename T>() {
      const T* values = column.as<T>();
      for (std::size_t row = 0; row < rows; ++row) {
        if constexpr (kIsString<T>) {
          const auto length = static_cast<std::uint32_t>(values[row].size());
          std::memcpy(at[row] + field, &length, sizeof(length));
          copy_short(values[row], at[row] + text_offsets[row]);
          text_offsets[row] += length;
        } else {
          std::memcpy(at[row] + field, values + row, sizeof(T));
        }
      }
      return kIsString<T> ? sizeof(std::uint32_t) : sizeof(T);
    });
    if (!types_[i].nullable) continue;
    for (std::size_t row = 0; row < rows; ++row)
      at[row][field] = static_cast<char>(column.is_null(row));
    ++field;
  }
}

const Batch& RowCodec::read(std::string_view& bytes) {
  starts_.resize(kBatchRows + 1);
  const char** __restrict at = starts_.data();
  const char* next = bytes.data();
  std::size_t rows = 0;
  for (; rows < kBatchRows && next < bytes.end() && *next == tag_; ++rows) {
    at[rows] = next;
    next += has_strings_ ? load_unaligned<std::uint32_t>(next + 1) : fixed_size_;
  }
  at[rows] = next;
  bytes = {next, bytes.end()};

  if (has_strings_) text_offsets_.assign(rows, fixed_size_);
  std::uint32_t* __restrict text_offsets = text_offsets_.data();
  std::size_t field = header_size();
  batch_.rows = rows;
  batch_.columns.clear();
  for (std::size_t i = 0; i < types_.size(); ++i) {
    Column& room = rooms_[i];
    room.reset(types_[i].physical());
    field += dispatch(room.physical(), [=, &room]<typename T>() {
      T* __restrict values = room.extend<T>(rows);
      for (std::size_t row = 0; row < rows; ++row) {
        if constexpr (kIsString<T>) {
          const auto length = load_unaligned<std::uint32_t>(at[row] + field);
          values[row] = {at[row] + text_offsets[row], length};
          text_offsets[row] += length;
        } else {
          values[row] = load_unaligned<T>(at[row] + field);
        }
      }
      return kIsString<T> ? sizeof(std::uint32_t) : sizeof(T);
    });
    if (types_[i].nullable) {
      char any = 0;
      for (std::size_t row = 0; row < rows; ++row) any |= at[row][field];
      std::uint8_t* __restrict nulls = any != 0 ? room.edit_nulls() : nullptr;
      for (std::size_t row = 0; any != 0 && row < rows; ++row) nulls[row] = at[row][field];
      ++field;
    }
    batch_.columns.push_back(room.view());
  }
  return batch_;
}

}  // namespace tallystick
