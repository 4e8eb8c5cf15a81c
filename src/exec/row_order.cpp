#include "exec/row_order.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <cmath>

#include "base/query_context.h"

namespace tallystick {
namespace {

// Rows are sorted as 128-bit numbers. From the top: 8 bits that set NULL and NaN apart, 88 bits of
// the value, and the row. A string gives 10 bytes and how many it has left, up to 11. Rows that tie
// are sorted again by the next bytes or the next key.
using Item = UInt128;
constexpr int kRowBits = 32;
constexpr int kRankShift = 120;
constexpr Item kValueMask = ((Item{1} << 88) - 1) << kRowBits;
constexpr std::size_t kStringStep = 10;

/// Masks that keep so many of those bytes. The rest lie past the end of the string.
constexpr auto kFirstBytes = [] {
  std::array<Item, kStringStep + 1> masks{};
  for (std::size_t count = 0; count <= kStringStep; ++count)
    masks[count] = ~Item{0} << 8 * (kStringStep - count);
  return masks;
}();

/// More than this are first cut in two, so that a cancel is noticed in time.
constexpr std::size_t kLargestSort = 1 << 21;

template <typename T>
Item value_bits(T value, std::size_t depth) {
  if constexpr (kIsString<T>) {
    const std::size_t left = value.size() - std::min(depth, value.size());
    if (left == 0) return 0;
    const char* rest = &value[depth];
    const Item bytes = Item{__builtin_bswap64(load_unaligned<std::uint64_t>(rest))} << 16 |
                       __builtin_bswap16(load_unaligned<std::uint16_t>(rest + 8));
    return (bytes & kFirstBytes[std::min(left, kStringStep)]) << 8 |
           std::min(left, kStringStep + 1);
  } else {
    // Adding 0 turns -0 into 0.
    return static_cast<std::uint64_t>(to_order_key<T>(value + T{0}) ^ INT64_MIN);
  }
}

// Rows that tie lie anywhere. So first their values are fetched, and then the bytes of those.
constexpr std::size_t kFetchStep = 32;

void prefetch_values(const Vector& values, std::span<const Item> items) {
  const std::size_t width = width_of(values.physical);
  for (const Item& item : items.first(std::min(kFetchStep, items.size())))
    __builtin_prefetch(static_cast<const char*>(values.values) +
                       static_cast<std::uint32_t>(item) * width);
}

void prefetch_bytes(const Vector& values, std::size_t depth, std::span<const Item> items) {
  if (values.physical != Physical::kString) return;
  for (const Item& item : items.first(std::min(kFetchStep, items.size())))
    __builtin_prefetch(values.as<std::string_view>()[static_cast<std::uint32_t>(item)].begin() +
                       depth);
}

/// Puts each item's value in front of its row.
void fill_items(const Vector& values, const SortColumn& key, std::size_t depth,
                std::span<Item> items) {
  const Item flip = key.descending ? kValueMask : 0;
  const Item value_rank = Item{key.nulls_first ? 2U : 0U} << kRankShift;
  const Item null_rank = Item{key.nulls_first ? 0U : 2U} << kRankShift;
  dispatch(values.physical, [&]<typename T>() {
    for (Item& item : items) {
      const auto row = static_cast<std::uint32_t>(item);
      const T value = values.as<T>()[row];
      item = values.is_null(row) ? null_rank
                                 : value_rank | (value_bits(value, depth) << kRowBits ^ flip);
      if constexpr (std::is_floating_point_v<T>) {
        if (std::isnan(value) && !values.is_null(row)) item = Item{1} << kRankShift;
      }
      item |= row;
    }
  });
}

/// Whether a string has more bytes than its item holds.
bool goes_on(Item item, const SortColumn& key) {
  const auto left = static_cast<std::uint8_t>(item >> kRowBits);
  return static_cast<std::uint8_t>(key.descending ? ~left : left) == kStringStep + 1;
}

/// Sorts them as words, which are half as large, if the bits in which they differ fit one.
bool sort_as_words(std::span<Item> items) {
  const Item first = items[0];
  Item differing = 0;
  for (const Item item : items) differing |= item ^ first;
  const int row_bits = std::bit_width(static_cast<std::uint32_t>(differing));
  Item value_mask = differing >> kRowBits;
  int shift = kRowBits;
  for (; value_mask != 0 && (value_mask & 1) == 0; value_mask >>= 1) ++shift;
  if (value_mask >> (64 - row_bits) != 0) return false;
  const std::uint64_t row_mask = (std::uint64_t{1} << row_bits) - 1;
  const Item same = first & ~(Item{~std::uint64_t{0} >> row_bits} << shift | row_mask);
  Buffer<std::uint64_t> words(items.size());
  std::ranges::transform(items, words.begin(), [=](Item item) {
    return static_cast<std::uint64_t>(item >> shift) << row_bits |
           (static_cast<std::uint64_t>(item) & row_mask);
  });
  hwy::VQSort(words.data(), words.size(), hwy::SortAscending());
  std::ranges::transform(words, items.begin(), [=](std::uint64_t word) {
    return same | Item{word >> row_bits} << shift | (word & row_mask);
  });
  return true;
}

void sort_items(std::span<Item> items) {
  // They are when all have the same value.
  if (std::ranges::is_sorted(items)) return;
  while (items.size() > kLargestSort) {
    check_cancelled();
    std::array<Item, 63> sample{};
    for (std::size_t i = 0; i < sample.size(); ++i)
      sample[i] = items[i * (items.size() / sample.size())];
    std::ranges::sort(sample);
    const auto upper = std::ranges::partition(
        items, [pivot = sample[sample.size() / 2]](Item item) { return item < pivot; });
    sort_items(items.first(items.size() - upper.size()));
    items = upper;
  }
  if (items.size() < 32) {
    std::ranges::sort(items);
    return;
  }
  check_cancelled();
  constexpr std::size_t kFewestAsWords = 256;
  if (items.size() < kFewestAsWords || !sort_as_words(items))
    hwy::VQSort(reinterpret_cast<hwy::uint128_t*>(items.data()), items.size(),
                hwy::SortAscending());
}

}  // namespace

Buffer<std::uint32_t> sorted_rows(const RowStore& rows, std::span<const SortColumn> keys) {
  Batch all{rows.size()};
  view_columns(rows.columns(), all);
  return sorted_rows(all, keys);
}

Buffer<std::uint32_t> sorted_rows(const Batch& rows, std::span<const SortColumn> keys) {
  if (rows.rows > UINT32_MAX)
    fail(ErrorCode::kMemoryLimitExceeded, "ORDER BY can sort at most {} rows.", UINT32_MAX);
  Buffer<Item> items(rows.rows);
  for (std::size_t row = 0; row < items.size(); ++row) items[row] = row;

  struct Tie {
    std::span<Item> items;
    std::size_t key;
    std::size_t depth;
  };
  const auto values_of = [&](const Tie& tie) -> const Vector& {
    return rows.columns[keys[tie.key].position];
  };
  Buffer<Tie> ties;
  ties.push_back({items, 0, 0});
  while (!ties.empty()) {
    const Tie tie = ties[ties.size() - 1];
    ties.resize(ties.size() - 1);
    const Vector values = values_of(tie);
    if (ties.size() >= 2) {
      const Tie& next = ties[ties.size() - 1];
      const Tie& later = ties[ties.size() - 2];
      prefetch_values(values_of(later), later.items);
      prefetch_bytes(values_of(next), next.depth, next.items);
    }
    for (std::size_t first = 0, size = tie.items.size(); first < size; first += kFetchStep) {
      if (first % kLargestSort == 0) check_cancelled();
      prefetch_values(values, tie.items.subspan(std::min(first + 2 * kFetchStep, size)));
      prefetch_bytes(values, tie.depth, tie.items.subspan(std::min(first + kFetchStep, size)));
      fill_items(values, keys[tie.key], tie.depth,
                 tie.items.subspan(first, std::min(kFetchStep, size - first)));
    }
    sort_items(tie.items);
    for (auto first = tie.items.begin(), last = first; first != tie.items.end(); first = last) {
      last = std::find_if(first, tie.items.end(),
                          [&](Item item) { return (item ^ *first) >> kRowBits != 0; });
      if (last - first < 2) continue;
      if (values.physical == Physical::kString && goes_on(*first, keys[tie.key])) {
        ties.push_back({{first, last}, tie.key, tie.depth + kStringStep});
      } else if (tie.key + 1 < keys.size()) {
        ties.push_back({{first, last}, tie.key + 1, 0});
      }
    }
  }
  Buffer<std::uint32_t> order(items.size());
  std::ranges::transform(items, order.begin(),
                         [](Item item) { return static_cast<std::uint32_t>(item); });
  return order;
}

int compare_rows(const Batch& left, std::size_t a, const Batch& right, std::size_t b,
                 std::span<const SortColumn> keys) {
  for (const SortColumn& key : keys) {
    const int order = dispatch(left.columns[key.position].physical, [&]<typename T>() {
      // The rank is 0 for a value, 1 for NaN and 2 for NULL.
      const auto ranked = [&](const Batch& batch, std::size_t row) {
        const Vector& column = batch.columns[key.position];
        const std::size_t at = column.has_dictionary() ? column.codes[row] : row;
        const T value = column.as<T>()[at];
        int rank = 0;
        if constexpr (std::is_floating_point_v<T>) rank = std::isnan(value) ? 1 : 0;
        return std::pair(column.is_null(at) ? 2 : rank, value);
      };
      const auto [left_rank, x] = ranked(left, a);
      const auto [right_rank, y] = ranked(right, b);
      if (left_rank != 0 || right_rank != 0)
        return key.nulls_first ? right_rank - left_rank : left_rank - right_rank;
      return x == y ? 0 : ((x < y) != key.descending ? -1 : 1);
    });
    if (order != 0) return order;
  }
  return 0;
}

void sort_prefixes(const Vector& values, const SortColumn& key, Buffer<UInt128>& prefixes) {
  prefixes.resize(values.size);
  for (std::size_t row = 0; row < values.size; ++row) prefixes[row] = row;
  fill_items(values, key, 0, prefixes);
  for (Item& prefix : prefixes) prefix >>= kRowBits;
}

void flag_no_worse(const Vector& values, const SortColumn& key, UInt128 worst,
                   std::uint8_t* __restrict flags) {
  const bool is_worst_a_value = worst >> (kRankShift - kRowBits) == (key.nulls_first ? 2 : 0);
  if (is_worst_a_value && values.nulls == nullptr && values.physical < Physical::kFloat32) {
    const std::uint64_t flip = (key.descending ? UINT64_MAX : 0) ^ (std::uint64_t{1} << 63);
    dispatch_integer(values.physical, [&]<typename T>() {
      const T* __restrict rows = values.as<T>();
      for (std::size_t row = 0, size = values.size; row < size; ++row)
        flags[row] = (static_cast<std::uint64_t>(to_order_key(rows[row])) ^ flip) <=
                     static_cast<std::uint64_t>(worst);
    });
    return;
  }
  Buffer<UInt128> prefixes;
  sort_prefixes(values, key, prefixes);
  std::ranges::transform(prefixes, flags, [worst](UInt128 prefix) { return prefix <= worst; });
}

}  // namespace tallystick
