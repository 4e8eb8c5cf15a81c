#include "aggregates/numeric_summary.h"

#include <algorithm>
#include <cmath>

namespace tallystick {
namespace {

// With few slots, neighbouring rows often share one, and each addition would wait for the one
// before it. Copies of the table let the additions overlap. They lie this far apart, which is no
// multiple of 4 KB, where the processor would take different cells for the same.
constexpr std::size_t kCopyStride = 264;

/// Prepared entries past this many would not stay in the cache.
constexpr std::size_t kLargestPreparedDictionary = 1 << 14;
constexpr std::size_t kRowsPreparedAtOnce = 256;

/// A flat vector as the kernels take it.
Vector widen(const Vector& flat, Column& room) {
  if (width_of(flat.physical) == 8) return flat;
  room.reset(flat.physical == Physical::kFloat32 ? Physical::kFloat64 : Physical::kInt64);
  dispatch_number(flat.physical, [&]<typename T>() {
    using Wide = std::conditional_t<std::is_floating_point_v<T>, double, std::int64_t>;
    std::copy_n(flat.as<T>(), flat.size, room.extend<Wide>(flat.size));
  });
  Vector wide = room.view();
  wide.nulls = flat.nulls;
  return wide;
}

}  // namespace

std::span<const std::uint32_t> NumericSummary::add(const Vector& values, const Slots& slots) {
  make_room(slots);
  strays_.clear();
  if (values.has_dictionary() && values.entry_count <= kLargestPreparedDictionary) {
    add_dictionary(values, slots);
  } else {
    add_flat(widen(flatten(values, flat_), wide_), slots);
  }
  rows_until_check_ -= values.size;
  rows_until_rescale_ -= std::min(rows_until_rescale_, values.size);
  return strays_;
}

void NumericSummary::make_room(const Slots& slots) {
  const std::size_t copies = slots.count <= 256 ? 4 : 1;
  if (copies != copies_) {
    flush();
    copies_ = copies;
    cells_.clear();
  }
  const std::size_t size = copies_ > 1 ? copies_ * kCopyStride : slots.count;
  if (size > cells_.size()) cells_.resize(size, {});
  if (rows_until_check_ < slots.of_rows.size()) flush_from(Cell::kMostRows / 2);
}

CellTables NumericSummary::tables() {
  CellTables tables{};
  for (std::size_t i = 0; i < tables.size(); ++i) tables[i] = &cells_[i % copies_ * kCopyStride];
  return tables;
}

void NumericSummary::add_dictionary(const Vector& values, const Slots& slots) {
  if (std::exchange(prepared_dictionary_, values.dictionary_id) != values.dictionary_id) {
    prepared_.clear();
    dictionary_has_strays_ = false;
  }
  if (const std::size_t known = prepared_.size(); known < values.entry_count) {
    prepared_.resize(values.entry_count);
    const Vector added = widen(values.entries().slice(known, values.entry_count - known), wide_);
    if (prepare_cells(added, exponent_, &prepared_[known]) > 0) {
      const Vector all = widen(values.entries(), wide_);
      dictionary_has_strays_ =
          !rescale_for(all) || prepare_cells(all, exponent_, prepared_.data()) > 0;
    }
  }
  if (dictionary_has_strays_) {
    for (std::uint32_t row = 0; row < values.size; ++row) {
      const Code code = values.codes[row];
      if (prepared_[code].count() == 0 && !values.is_null(code)) strays_.push_back(row);
    }
    // The rescaling that was put off may be due now.
    if (strays_.size() > values.size / 64 && rows_until_rescale_ == 0) prepared_dictionary_ = 0;
  }
  if (slots.is_run && values.is_run) {
    const Cell& cell = prepared_[values.codes[0]];
    const Cell run{cell.high * static_cast<std::int64_t>(values.size),
                   cell.count_and_low * values.size, cell.least, cell.inverted_greatest};
    add_cells(&run, nullptr, slots.of_rows.data(), 1, tables());
  } else if (slots.is_run) {
    add_cells_to_one(prepared_.data(), values.codes, values.size, cells_[slots.of_rows[0]]);
  } else {
    add_cells(prepared_.data(), values.codes, slots.of_rows.data(), values.size, tables());
  }
}

void NumericSummary::add_flat(const Vector& numbers, const Slots& slots) {
  if (slots.is_run && add_numbers_to_one(numbers, exponent_, cells_[slots.of_rows[0]])) return;
  prepared_dictionary_ = 0;
  prepared_.resize(kRowsPreparedAtOnce);
  const CellTables targets = tables();
  for (std::size_t first = 0; first < numbers.size; first += kRowsPreparedAtOnce) {
    const Vector part = numbers.slice(first, std::min(kRowsPreparedAtOnce, numbers.size - first));
    std::size_t strays = prepare_cells(part, exponent_, prepared_.data());
    if (strays > part.size / 64 && rescale_for(numbers)) {
      strays = prepare_cells(part, exponent_, prepared_.data());
    }
    for (std::uint32_t row = 0; strays > 0 && row < part.size; ++row) {
      if (prepared_[row].count() == 0 && !part.is_null(row)) strays_.push_back(first + row);
    }
    add_cells(prepared_.data(), nullptr, &slots.of_rows[first], part.size, targets);
  }
}

/// Picks the smallest unit under which the largest of these doubles fits, with a bit to spare.
bool NumericSummary::rescale_for(const Vector& numbers) {
  if (rows_until_rescale_ > 0) return false;
  rows_until_rescale_ = 2 * cells_.size();
  double largest = 0;
  for (const double value : std::span(numbers.as<double>(), numbers.size)) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  if (largest == 0) return false;
  const int exponent = std::clamp(std::ilogb(largest) + 2 - Cell::kValueBits, -1074, 940);
  if (exponent == exponent_) return false;
  flush();
  exponent_ = exponent;
  return true;
}

void NumericSummary::flush_from(std::uint32_t least_count) {
  const auto hand_over = [&] {
    if (!summaries_.empty()) sink_(summaries_, summary_slots_);
    summaries_.clear();
    summary_slots_.clear();
  };
  std::uint32_t fullest = 0;
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    Cell& cell = cells_[i];
    if (cell.count() < least_count) {
      fullest = std::max(fullest, cell.count());
      continue;
    }
    summaries_.push_back({(Int128{cell.high} << Cell::kLowBits) + cell.low(), cell.least,
                          ~cell.inverted_greatest, cell.count(), exponent_});
    summary_slots_.push_back(static_cast<Code>(copies_ > 1 ? i % kCopyStride : i));
    cell = {};
    if (summaries_.size() == kRowsPreparedAtOnce) hand_over();
  }
  hand_over();
  rows_until_check_ = Cell::kMostRows - fullest;
}

}  // namespace tallystick
