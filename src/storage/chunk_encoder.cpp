#include "storage/chunk_encoder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include "base/numbers.h"
#include "column/key_index.h"
#include "storage/hybrid_encoder.h"

namespace tallystick {
namespace {

using Bytes = ChunkEncoder::Bytes;

constexpr Code kUnused = UINT32_MAX;
constexpr std::size_t kLongestBound = 256;
/// How many rows before its use something is fetched from memory.
constexpr std::size_t kAhead = 16;

/// Without the NULLs. Parquet's narrowest integer has 32 bits.
void write_plain(const Vector& flat, Bytes& out) {
  dispatch(flat.physical, [&]<typename T>() {
    const std::span<const T> values(flat.as<T>(), flat.size);
    std::size_t size = values.size() * std::max<std::size_t>(kIsString<T> ? 4 : sizeof(T), 4);
    if constexpr (kIsString<T>) {
      for (const std::string_view text : values) size += text.size();
    }
    const std::size_t start = out.size();
    out.resize(start + size);
    auto* next = reinterpret_cast<char*>(&out[start]);
    const auto put = [&](auto number) {
      std::memcpy(std::exchange(next, next + sizeof(number)), &number, sizeof(number));
    };
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (flat.is_null(row)) continue;
      if constexpr (kIsString<T>) {
        if (row + kAhead < values.size()) {
          __builtin_prefetch(values[row + kAhead].begin());
          __builtin_prefetch(values[row + kAhead].end());
        }
        put(static_cast<std::uint32_t>(values[row].size()));
        copy_short(values[row], std::exchange(next, next + values[row].size()));
      } else {
        put(+values[row]);
      }
    }
    out.resize(next - reinterpret_cast<char*>(out.data()));
  });
}

/// Most pairs differ early, which spares the call of memcmp.
bool is_less(std::string_view left, std::string_view right) {
  if (left.size() < 8 || right.size() < 8)
    return !left.empty() && !right.empty() && left[0] != right[0]
               ? static_cast<std::uint8_t>(left[0]) < static_cast<std::uint8_t>(right[0])
               : left < right;
  const auto one = load_unaligned<std::uint64_t>(left.data());
  const auto other = load_unaligned<std::uint64_t>(right.data());
  return one != other ? __builtin_bswap64(one) < __builtin_bswap64(other) : left < right;
}

template <std::size_t kWidth>
void split_bytes(const std::uint8_t* __restrict plain, std::size_t count,
                 std::uint8_t* __restrict out) {
  for (std::size_t byte = 0; byte < kWidth; ++byte) {
    for (std::size_t i = 0; i < count; ++i) out[byte * count + i] = plain[i * kWidth + byte];
  }
}

}  // namespace

PageEncoding ChunkEncoder::start(const Vector& column, std::span<const std::uint32_t> order) {
  column_ = column;
  order_ = order;
  first_row_ = end_row_ = 0;
  codes_.resize(order.size());
  const bool has_codes = column.has_dictionary() ? renumber_strings() : number_values();
  encoding_ = has_codes
                  ? PageEncoding::kCodes
                  : (column.has_dictionary() ? PageEncoding::kPlain : PageEncoding::kByteStreams);
  return encoding_;
}

// These two make the dictionary, and return whether it is worth having.

bool ChunkEncoder::renumber_strings() {
  own_codes_.resize(std::max(own_codes_.size(), column_.entry_count), kUnused);
  const std::size_t rows = order_.size();
  Code* codes = codes_.data();
  Code* own_codes = own_codes_.data();
  std::ranges::transform(order_, codes,
                         [given = column_.codes](std::uint32_t row) { return given[row]; });
  numbers_.resize(rows);
  Code* firsts = numbers_.data();
  const std::uint8_t* nulls = column_.nulls;
  Code count = 0;
  // Whether a string is new cannot be predicted, so nothing branches on it.
  for (std::size_t i = 0; i < rows; ++i) {
    __builtin_prefetch(own_codes + codes[std::min(i + kAhead, rows - 1)]);
    const Code code = firsts[count] = codes[i];
    if (nulls != nullptr && nulls[code] != 0) {
      codes[i] = kUnused;
      continue;
    }
    codes[i] = own_codes[code] = std::min(own_codes[code], count);
    count += codes[i] == count ? 1 : 0;
  }
  numbers_.resize(count);
  for (const Code code : numbers_) own_codes_[code] = kUnused;
  entries_.gather(column_.entries(), numbers_);
  return !numbers_.empty() && numbers_.size() * 10 <= order_.size() * 9;
}

bool ChunkEncoder::number_values() {
  // As integers, so that -0 and each NaN stay what they are.
  Vector bits = column_;
  const DataType type = DataType::integer(false, width_of(column_.physical));
  bits.physical = type.physical();
  bits.nulls = nullptr;
  const std::unique_ptr<KeyIndex> index = KeyIndex::make({&type, 1});
  for (std::size_t first = 0; first < order_.size(); first += kBatchRows) {
    page_.gather(bits, order_.subspan(first, std::min(kBatchRows, order_.size() - first)));
    index->number(std::array{page_.view()}, &codes_[first]);
    const std::size_t seen = first + page_.size();
    if (index->size() > order_.size() / 4 || (seen >= kPageRows && index->size() > seen / 10 * 9))
      return false;
  }
  index->read(0, index->size(), {&entries_, 1});
  return true;
}

std::size_t ChunkEncoder::write_dictionary(Bytes& out) {
  Vector entries = entries_.view();
  entries.physical = column_.physical;
  out.clear();
  write_plain(entries, out);
  if (column_.has_dictionary()) {
    // There they lie in the order in which the pages will first ask for them.
    const auto* next = reinterpret_cast<const char*>(out.data());
    for (std::string_view& text : std::span(entries_.edit<std::string_view>(), entries.size)) {
      text = {next + sizeof(std::uint32_t), text.size()};
      next = text.end();
    }
  }
  return entries.size;
}

Vector ChunkEncoder::next_page() {
  first_row_ = std::exchange(end_row_, std::min(end_row_ + kPageRows, order_.size()));
  std::span<const std::uint32_t> rows = order_.subspan(first_row_, end_row_ - first_row_);
  if (encoding_ == PageEncoding::kCodes && column_.has_dictionary() && column_.nulls == nullptr) {
    page_.gather(entries_.view(), {&codes_[first_row_], rows.size()});
    return page_.view();
  }
  if (column_.has_dictionary()) {
    numbers_.resize(rows.size());
    std::ranges::transform(rows, numbers_.begin(),
                           [&](std::uint32_t row) { return column_.codes[row]; });
    rows = numbers_;
  }
  page_.gather(column_.has_dictionary() ? column_.entries() : column_, rows);
  return page_.view();
}

void ChunkEncoder::write_levels(Bytes& out) {
  const Vector page = page_.view();
  numbers_.resize(page.size);
  for (std::size_t row = 0; row < page.size; ++row) numbers_[row] = page.is_null(row) ? 0 : 1;
  encode_hybrid(numbers_, 1, out);
}

void ChunkEncoder::write_values(Bytes& out) {
  const Vector page = page_.view();
  if (encoding_ == PageEncoding::kPlain) return write_plain(page, out);
  if (encoding_ == PageEncoding::kCodes) {
    Code* codes = &codes_[first_row_];
    std::size_t count = page.nulls == nullptr ? page.size : 0;
    for (std::size_t row = 0; page.nulls != nullptr && row < page.size; ++row) {
      codes[count] = codes[row];
      count += page.is_null(row) ? 0 : 1;
    }
    const unsigned width = std::bit_width((entries_.size() - 1) | 1);
    out.push_back(width);
    return encode_hybrid({codes, count}, width, out);
  }
  plain_.clear();
  write_plain(page, plain_);
  const std::size_t start = out.size();
  out.resize(start + plain_.size());
  width_of(page.physical) == 8 ? split_bytes<8>(plain_.data(), plain_.size() / 8, &out[start])
                               : split_bytes<4>(plain_.data(), plain_.size() / 4, &out[start]);
}

Bounds bounds_of(const Vector& values) {
  Bounds bounds;
  if (values.nulls != nullptr)
    bounds.nulls = values.size - std::count(values.nulls, values.nulls + values.size, 0);
  dispatch(values.physical, [&]<typename T>() {
    const T* rows = values.as<T>();
    const auto counts = [&](std::size_t row) {
      if constexpr (std::is_floating_point_v<T>)
        return !values.is_null(row) && !std::isnan(rows[row]);
      return !values.is_null(row);
    };
    std::size_t row = 0;
    while (row < values.size && !counts(row)) ++row;
    if (row == values.size) return;
    std::array<T, 2> ends = {rows[row], rows[row]};
    for (++row; row < values.size; ++row) {
      if constexpr (kIsString<T>) {
        if (row + kAhead < values.size) __builtin_prefetch(rows[row + kAhead].data());
        if (rows[row].data() == rows[row - 1].data() && rows[row].size() == rows[row - 1].size() &&
            counts(row - 1))
          continue;
      }
      if (!counts(row)) continue;
      if constexpr (kIsString<T>) {
        if (is_less(rows[row], ends[0])) ends[0] = rows[row];
        if (is_less(ends[1], rows[row])) ends[1] = rows[row];
      } else {
        ends = {std::min(ends[0], rows[row]), std::max(ends[1], rows[row])};
      }
    }
    if constexpr (kIsString<T>) {
      if (std::max(ends[0].size(), ends[1].size()) > kLongestBound) return;
    }
    const Vector both{values.physical, 2, ends.data()};
    bounds.least = both.value(0);
    bounds.greatest = both.value(1);
  });
  return bounds;
}

}  // namespace tallystick
