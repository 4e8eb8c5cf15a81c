#include "column/packed_rows.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/numbers.h"

namespace tallystick {
namespace {

struct Heading {
  std::uint64_t bytes;  ///< After it.
  std::uint64_t rows;
};

char* extend(Bytes& out, std::size_t size) {
  out.resize(out.size() + size);
  return out.data() + out.size() - size;
}

void append_raw(const void* data, std::size_t size, Bytes& out) {
  out.append(static_cast<const char*>(data), size);
}

/// The least, a width, and then by how much each is greater.
template <typename T>
void append_integers(std::span<const T> values, Bytes& out) {
  T low = values[0];
  T high = values[0];
  for (const T value : values) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  const auto least = static_cast<std::uint64_t>(low);
  const std::size_t width = (std::bit_width(static_cast<std::uint64_t>(high) - least) + 7) / 8;
  append_raw(&least, sizeof(least), out);
  out += static_cast<char>(width);
  char* next = extend(out, width * values.size() + sizeof(least));
  for (const T value : values) {
    const std::uint64_t above = static_cast<std::uint64_t>(value) - least;
    std::memcpy(std::exchange(next, next + width), &above, sizeof(above));
  }
  out.resize(out.size() - sizeof(least));
}

template <typename T>
const char* take_integers(const char* next, std::span<T> values) {
  const auto least = load_unaligned<std::uint64_t>(next);
  const std::size_t width = static_cast<std::uint8_t>(next[sizeof(least)]);
  const auto mask = static_cast<std::uint64_t>((UInt128{1} << 8 * width) - 1);
  next += sizeof(least) + 1;
  for (T& value : values) {
    value = static_cast<T>(least + (load_unaligned<std::uint64_t>(next) & mask));
    next += width;
  }
  return next;
}

Heading heading_of(std::string_view bytes) {
  expect(bytes.size() >= sizeof(Heading));
  const auto heading = load_unaligned<Heading>(bytes.data());
  expect(heading.bytes <= bytes.size() - sizeof(Heading) && heading.rows <= kBatchRows);
  return heading;
}

}  // namespace

void BatchPacker::append(const Batch& batch, Bytes& out) {
  const std::size_t start = out.size();
  extend(out, sizeof(Heading));
  for (const Vector& column : batch.columns) {
    const Vector flat = flatten(column, flat_);
    out += static_cast<char>(flat.nulls != nullptr);
    dispatch(flat.physical, [&]<typename T>() {
      const std::span<const T> values(flat.as<T>(), batch.rows);
      if constexpr (kIsString<T>) {
        lengths_.resize(batch.rows);
        std::ranges::transform(values, lengths_.begin(), &std::string_view::size);
        append_integers<std::uint64_t>(lengths_, out);
        char* next = extend(out, std::reduce(lengths_.begin(), lengths_.end()));
        for (const std::string_view text : values)
          copy_short(text, std::exchange(next, next + text.size()));
      } else if constexpr (std::is_floating_point_v<T>) {
        append_raw(values.data(), values.size_bytes(), out);
      } else {
        append_integers(values, out);
      }
    });
    if (flat.nulls != nullptr) append_raw(flat.nulls, batch.rows, out);
  }
  const Heading heading{out.size() - start - sizeof(Heading), batch.rows};
  std::memcpy(out.data() + start, &heading, sizeof(heading));
}

const Batch& BatchUnpacker::take(std::string_view& bytes) {
  const auto [size, rows] = heading_of(bytes);
  padded_.clear();
  padded_.append(bytes.substr(sizeof(Heading), size));
  bytes.remove_prefix(sizeof(Heading) + size);

  const char* next = padded_.data();
  const auto take_raw = [&](void* out, std::size_t count) {
    std::memcpy(out, std::exchange(next, next + count), count);
  };
  for (Column& column : columns_) {
    const bool has_nulls = *next++ != 0;
    dispatch(column.physical(), [&]<typename T>() {
      const std::span<T> values(column.overwrite<T>(rows), rows);
      if constexpr (kIsString<T>) {
        lengths_.resize(rows);
        next = take_integers<std::uint64_t>(next, lengths_);
        for (std::size_t row = 0; row < rows; ++row)
          values[row] = {std::exchange(next, next + lengths_[row]), lengths_[row]};
      } else if constexpr (std::is_floating_point_v<T>) {
        take_raw(values.data(), values.size_bytes());
      } else {
        next = take_integers(next, values);
      }
    });
    if (has_nulls) take_raw(column.edit_nulls(), rows);
  }
  expect(next == padded_.end());
  batch_.rows = rows;
  view_columns(columns_, batch_);
  return batch_;
}

}  // namespace tallystick
