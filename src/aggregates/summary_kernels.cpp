#include "aggregates/summary_kernels.h"

#include <algorithm>
#include <cmath>

#include "base/numbers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "aggregates/summary_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tallystick::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Lanes = hn::CappedTag<std::int64_t, 8>;
using Integers = hn::Vec<Lanes>;

HWY_INLINE std::int64_t* lanes_of(Cell* cell) { return reinterpret_cast<std::int64_t*>(cell); }
HWY_INLINE const std::int64_t* lanes_of(const Cell* cell) {
  return reinterpret_cast<const std::int64_t*>(cell);
}

#if HWY_MAX_BYTES >= 32
HWY_INLINE void add_cell(const Cell* cell, Cell* total) {
  const hn::FixedTag<std::int64_t, 4> d;
  const auto before = hn::Load(d, lanes_of(total));
  const auto added = hn::Load(d, lanes_of(cell));
  hn::Store(hn::MaskedAddOr(hn::Min(before, added), hn::FirstN(d, 2), before, added), d,
            lanes_of(total));
}
#else
HWY_INLINE void add_cell(const Cell* cell, Cell* total) {
  const hn::FixedTag<std::int64_t, 2> d;
  std::int64_t* lanes = lanes_of(total);
  hn::Store(hn::Add(hn::Load(d, lanes), hn::Load(d, lanes_of(cell))), d, lanes);
  hn::Store(hn::Min(hn::Load(d, lanes + 2), hn::Load(d, lanes_of(cell) + 2)), d, lanes + 2);
}
#endif

/// Calls `take(first row, high, count_and_low, least, inverted_greatest)` for each register of
/// numbers, and returns the count of strays.
template <Physical kType, typename Take>
HWY_INLINE std::size_t split_numbers(const Vector& numbers, int exponent, Take take) {
  const Lanes d;
  const hn::Rebind<double, Lanes> df;
  const hn::Rebind<std::uint64_t, Lanes> du;
  const hn::Rebind<std::uint8_t, Lanes> bytes;
  // Adding 1.5 * 2^(52 + e) rounds a double to a multiple of 2^e, and leaves that multiple in the
  // low bits of the result. What the rounding took off is exact, and is split the same way.
  const auto high_magic = hn::Set(df, std::ldexp(1.5, 52 + exponent + Cell::kLowBits));
  const auto low_magic = hn::Set(df, std::ldexp(1.5, 52 + exponent));
  const auto limit = hn::Set(df, std::ldexp(1.0, exponent + Cell::kValueBits));
  const auto neutral = hn::Set(d, INT64_MAX);
  const auto* values = numbers.as<std::int64_t>();
  const std::uint8_t* nulls = numbers.nulls;
  const std::size_t rows = numbers.size;
  std::size_t strays = 0;
  for (std::size_t row = 0; row < rows; row += hn::Lanes(d)) {
    const Integers bits = hn::LoadU(d, values + row);
    auto counted = hn::Lt(hn::Iota(d, 0), hn::Set(d, static_cast<std::int64_t>(rows - row)));
    if (nulls != nullptr) {
      const auto flags = hn::PromoteTo(du, hn::LoadU(bytes, nulls + row));
      counted = hn::And(counted, hn::RebindMask(d, hn::Eq(flags, hn::Zero(du))));
    }
    Integers high = hn::ShiftRight<Cell::kLowBits>(bits);
    Integers low = hn::And(bits, hn::Set(d, (1 << Cell::kLowBits) - 1));
    Integers key = bits;
    if constexpr (kType == Physical::kUInt64) {
      high = hn::BitCast(d, hn::ShiftRight<Cell::kLowBits>(hn::BitCast(du, bits)));
      key = hn::Xor(bits, hn::Set(d, INT64_MIN));
    } else if constexpr (kType == Physical::kFloat64) {
      const auto value = hn::BitCast(df, bits);
      const auto coarse = hn::Add(value, high_magic);
      const auto rest = hn::Sub(value, hn::Sub(coarse, high_magic));
      const auto fine = hn::Add(rest, low_magic);
      const auto fits = hn::RebindMask(
          d, hn::And(hn::Eq(hn::Sub(fine, low_magic), rest), hn::Lt(hn::Abs(value), limit)));
      strays += hn::CountTrue(d, hn::AndNot(fits, counted));
      counted = hn::And(counted, fits);
      high = hn::Sub(hn::BitCast(d, coarse), hn::BitCast(d, high_magic));
      low = hn::Sub(hn::BitCast(d, fine), hn::BitCast(d, low_magic));
      key = hn::Xor(bits, hn::And(hn::BroadcastSignBit(bits), neutral));
    }
    take(row, hn::IfThenElseZero(counted, high),
         hn::IfThenElseZero(counted, hn::Add(low, hn::Set(d, Cell::kOne))),
         hn::IfThenElse(counted, key, neutral), hn::IfThenElse(counted, hn::Not(key), neutral));
  }
  return strays;
}

template <typename Take>
HWY_INLINE std::size_t split_any_numbers(const Vector& numbers, int exponent, Take take) {
  if (numbers.physical == Physical::kFloat64) {
    return split_numbers<Physical::kFloat64>(numbers, exponent, take);
  }
  return numbers.physical == Physical::kUInt64 ? split_numbers<Physical::kUInt64>(numbers, 0, take)
                                               : split_numbers<Physical::kInt64>(numbers, 0, take);
}

std::size_t prepare(const Vector& numbers, int exponent, Cell* cells) {
  return split_any_numbers(
      numbers, exponent,
      [cells](std::size_t row, Integers high, Integers low, Integers least, Integers greatest)
          HWY_ATTR {
            hn::StoreInterleaved4(high, low, least, greatest, Lanes(), lanes_of(cells + row));
          });
}

bool reduce_numbers(const Vector& numbers, int exponent, Cell& total) {
  const Lanes d;
  Integers highs = hn::Zero(d);
  Integers lows = highs;
  Integers leasts = hn::Set(d, INT64_MAX);
  Integers greatests = leasts;
  const std::size_t strays = split_any_numbers(
      numbers, exponent,
      [&](std::size_t, Integers high, Integers low, Integers least, Integers greatest) HWY_ATTR {
        highs = hn::Add(highs, high);
        lows = hn::Add(lows, low);
        leasts = hn::Min(leasts, least);
        greatests = hn::Min(greatests, greatest);
      });
  if (strays > 0) return false;
  const Cell sum{hn::ReduceSum(d, highs), static_cast<std::uint64_t>(hn::ReduceSum(d, lows)),
                 hn::ReduceMin(d, leasts), hn::ReduceMin(d, greatests)};
  add_cell(&sum, &total);
  return true;
}

/// The cells with two neighbouring numbers. Loads are what limits the loops below, and this is one.
template <typename SomeCell>
HWY_INLINE std::pair<SomeCell*, SomeCell*> two_cells(const Code* numbers, SomeCell* first,
                                                     SomeCell* second) {
  const auto both = load_unaligned<std::uint64_t>(numbers);
  return {first + static_cast<Code>(both), second + (both >> 32)};
}

template <typename CellsOf>
HWY_INLINE void scatter_rows(CellsOf cells_of, const Code* slots, std::size_t rows,
                             CellTables tables) {
  const auto add_two = [&](std::size_t row, std::size_t table) HWY_ATTR {
    const auto added = cells_of(row);
    const auto totals = two_cells(slots + row, tables[table], tables[table + 1]);
    add_cell(added.first, totals.first);
    add_cell(added.second, totals.second);
  };
  std::size_t row = 0;
  for (; row + 4 <= rows; row += 4) {
    add_two(row, 0);
    add_two(row + 2, 2);
  }
  for (; row < rows; ++row) add_cell(cells_of(row).first, tables[0] + slots[row]);
}

void scatter(const Cell* cells, const Code* codes, const Code* slots, std::size_t rows,
             const CellTables& tables) {
  if (codes != nullptr) {
    scatter_rows([=](std::size_t row) HWY_ATTR { return two_cells(codes + row, cells, cells); },
                 slots, rows, tables);
  } else {
    scatter_rows([=](std::size_t row) { return std::pair(cells + row, cells + row + 1); }, slots,
                 rows, tables);
  }
}

void reduce_cells(const Cell* cells, const Code* codes, std::size_t rows, Cell& total) {
  const hn::FixedTag<std::int64_t, 2> d;
  auto sums = hn::Load(d, lanes_of(&total));
  auto extremes = hn::Load(d, lanes_of(&total) + 2);
#pragma GCC unroll 4
  for (std::size_t row = 0; row < rows; ++row) {
    const std::int64_t* lanes = lanes_of(cells + codes[row]);
    sums = hn::Add(sums, hn::Load(d, lanes));
    extremes = hn::Min(extremes, hn::Load(d, lanes + 2));
  }
  hn::Store(sums, d, lanes_of(&total));
  hn::Store(extremes, d, lanes_of(&total) + 2);
}

}  // namespace tallystick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallystick {

HWY_EXPORT(prepare);
HWY_EXPORT(reduce_numbers);
HWY_EXPORT(scatter);
HWY_EXPORT(reduce_cells);

std::size_t prepare_cells(const Vector& numbers, int exponent, Cell* cells) {
  return HWY_DYNAMIC_DISPATCH(prepare)(numbers, exponent, cells);
}

bool add_numbers_to_one(const Vector& numbers, int exponent, Cell& total) {
  return HWY_DYNAMIC_DISPATCH(reduce_numbers)(numbers, exponent, total);
}

void add_cells(const Cell* cells, const Code* codes, const Code* slots, std::size_t rows,
               const CellTables& tables) {
  HWY_DYNAMIC_DISPATCH(scatter)(cells, codes, slots, rows, tables);
}

void add_cells_to_one(const Cell* cells, const Code* codes, std::size_t rows, Cell& total) {
  HWY_DYNAMIC_DISPATCH(reduce_cells)(cells, codes, rows, total);
}

}  // namespace tallystick
#endif
