#include "column/selection.h"

#include <algorithm>
#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "column/selection.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tallystick::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// One bit for each flag that is 0, in whole words.
void zeros_to_bits(const std::uint8_t* flags, std::size_t count, std::uint64_t* bits) {
  const hn::CappedTag<std::uint8_t, 64> d;
  for (std::size_t first = 0; first < count; first += 64) {
    std::uint64_t word = 0;
    for (std::size_t i = 0; i < 64; i += hn::Lanes(d)) {
      word |= hn::BitsFromMask(d, hn::Eq(hn::LoadU(d, flags + first + i), hn::Zero(d))) << i;
    }
    bits[first / 64] = word;
  }
}

/// One bit for each code, from a table of 256 bits. Returns false if registers are too small for
/// it.
bool look_up_bits(const std::uint32_t* table, const Code* codes, std::size_t count,
                  std::uint64_t* bits) {
  const hn::CappedTag<std::uint32_t, 8> d;
  if (hn::Lanes(d) < 8) return false;
  const auto words = hn::LoadU(d, table);
  const auto one = hn::Set(d, 1);
  for (std::size_t first = 0; first < count; first += 64) {
    std::uint64_t word = 0;
    for (std::size_t i = 0; i < 64; i += 8) {
      const auto own = hn::And(hn::LoadU(d, codes + first + i), hn::Set(d, 255));
      const auto found = hn::TableLookupLanes(words, hn::IndicesFromVec(d, hn::ShiftRight<5>(own)));
      word |= hn::BitsFromMask(d, hn::TestBit(hn::Shr(found, hn::And(own, hn::Set(d, 31))), one))
              << i;
    }
    bits[first / 64] = word;
  }
  return true;
}

template <typename T>
void compress(const T* values, const std::uint64_t* bits, std::size_t count, T* out) {
  const hn::CappedTag<T, 16> d;
  for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
    const std::uint64_t word = bits[i / 64] >> (i % 64);
    const auto mask = hn::LoadMaskBits(d, reinterpret_cast<const std::uint8_t*>(&word));
    // CompressStore is microcoded on Zen 4; a whole store of the compressed register is not.
    hn::StoreU(hn::Compress(hn::LoadU(d, values + i), mask), d, out);
    out += hn::CountTrue(d, mask);
  }
}

void compress32(const void* values, const std::uint64_t* bits, std::size_t count, void* out) {
  compress(static_cast<const std::uint32_t*>(values), bits, count,
           static_cast<std::uint32_t*>(out));
}

void compress64(const void* values, const std::uint64_t* bits, std::size_t count, void* out) {
  compress(static_cast<const std::uint64_t*>(values), bits, count,
           static_cast<std::uint64_t*>(out));
}

}  // namespace tallystick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallystick {

HWY_EXPORT(zeros_to_bits);
HWY_EXPORT(look_up_bits);
HWY_EXPORT(compress32);
HWY_EXPORT(compress64);

namespace {

/// Clears the bits past `total`, after flipping all if asked to, and counts the rest.
std::size_t settle(std::span<std::uint64_t> bits, std::size_t total, bool flips) {
  std::size_t count = 0;
  for (std::size_t first = 0; first < total; first += 64) {
    std::uint64_t& word = bits[first / 64];
    if (flips) word = ~word;
    if (total - first < 64) word &= (std::uint64_t{1} << (total - first)) - 1;
    count += std::popcount(word);
  }
  return count;
}

/// Picking so few rows one by one is faster than passing over all.
bool is_sparse(std::size_t count, std::size_t total) { return count * 16 < total; }

}  // namespace

Vector Selection::Room::gather(const Vector& vector, std::span<const std::uint32_t> rows) {
  if (!vector.has_dictionary()) {
    values.gather(vector, rows);
    return values.view();
  }
  codes.resize(rows.size());
  std::ranges::transform(rows, codes.begin(), [&](std::uint32_t row) { return vector.codes[row]; });
  Vector gathered = vector.entries().with_codes(codes, vector.dictionary_id);
  gathered.is_run = vector.is_run;
  return gathered;
}

void Selection::choose(std::span<const std::uint8_t> flags, bool inverted) {
  expect(flags.size() <= kBatchRows);
  total_ = flags.size();
  HWY_DYNAMIC_DISPATCH(zeros_to_bits)(flags.data(), total_, bits_.data());
  count_ = settle(bits_, total_, !inverted);
  rows_.clear();
}

void Selection::choose_true(const Vector& condition) {
  constexpr std::size_t kTableBits = 256;
  if (condition.has_dictionary() &&
      condition.entry_count <= std::min(kTableBits, condition.size / 4)) {
    choose_true(condition.entries());
    std::array<std::uint32_t, kTableBits / 32> table{};
    std::memcpy(table.data(), bits_.data(), sizeof(table));
    total_ = condition.size;
    if (HWY_DYNAMIC_DISPATCH(look_up_bits)(table.data(), condition.codes, total_, bits_.data())) {
      count_ = settle(bits_, total_, false);
      return;
    }
  }
  const Vector flat = flatten(condition, flat_condition_);
  const auto* values = flat.as<std::uint8_t>();
  if (flat.nulls == nullptr) {
    choose({values, flat.size});
    return;
  }
  flags_.resize(flat.size);
  std::uint8_t* flags = flags_.data();
  for (std::size_t row = 0; row < flat.size; ++row)
    flags[row] = values[row] & (flat.nulls[row] - 1);
  choose(flags_);
}

std::span<const std::uint32_t> Selection::rows() {
  static constexpr auto kAllRows = [] {
    std::array<std::uint32_t, kBatchRows> all{};
    for (std::uint32_t row = 0; row < kBatchRows; ++row) all[row] = row;
    return all;
  }();
  if (!rows_.empty()) return rows_;
  if (!is_sparse(count_, total_)) {
    apply(kAllRows.data(), rows_);
    return rows_;
  }
  rows_.resize(count_);
  std::uint32_t* next = rows_.data();
  for (std::size_t first = 0; first < total_; first += 64) {
    for (std::uint64_t word = bits_[first / 64]; word != 0; word &= word - 1)
      *next++ = first + std::countr_zero(word);
  }
  return rows_;
}

void Selection::apply(const std::uint32_t* values, Buffer<std::uint32_t>& out) const {
  out.resize(count_);
  HWY_DYNAMIC_DISPATCH(compress32)(values, bits_.data(), total_, out.data());
}

const Batch& Selection::apply(const Batch& batch, BatchRoom& room) {
  room.columns.resize(batch.columns.size());
  room.batch.rows = count_;
  room.batch.columns.clear();
  for (std::size_t i = 0; i < batch.columns.size(); ++i)
    room.batch.columns.push_back(apply(batch.columns[i], room.columns[i]));
  return room.batch;
}

Vector Selection::apply(const Vector& vector, Room& room) {
  if (vector.is_run || count_ == total_) return vector.slice(0, count_);
  if (is_sparse(count_, total_)) return room.gather(vector, rows());
  if (vector.has_dictionary()) {
    apply(vector.codes, room.codes);
    return vector.entries().with_codes(room.codes, vector.dictionary_id);
  }
  const std::size_t width = width_of(vector.physical);
  if (vector.nulls == nullptr && (width == 4 || width == 8)) {
    room.values.reset(vector.physical);
    const auto kernel =
        width == 4 ? HWY_DYNAMIC_POINTER(compress32) : HWY_DYNAMIC_POINTER(compress64);
    kernel(vector.values, bits_.data(), total_, room.values.extend<void>(count_));
  } else {
    room.values.gather(vector, rows());
  }
  return room.values.view();
}

}  // namespace tallystick
#endif
