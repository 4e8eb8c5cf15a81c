#include "storage/coded_rows.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>
#include "base/query_context.h"
#include "exec/row_order.h"

namespace tallystick {
namespace {

constexpr Code kUnknown = UINT32_MAX;

bool is_sorted(const Batch& rows, std::span<const std::size_t> keys) {
  std::vector<SortColumn> columns;
  for (const std::size_t key : keys) columns.push_back({key});
  for (std::size_t row = 1; !keys.empty() && row < rows.rows; ++row) {
    if (compare_rows(rows, row - 1, rows, row, columns) > 0) return false;
  }
  return true;
}

/// Turns keys into as few flat columns as sort in the same way, by packing them into words.
class KeyPacker {
 public:
  explicit KeyPacker(std::size_t rows) : packed_{rows} {}

  void add(const Vector& key) {
    if (key.has_dictionary()) {
      const Buffer<std::uint32_t> order =
          sorted_rows(Batch{key.entry_count, {key.entries()}}, std::array{SortColumn()});
      Buffer<std::uint32_t> ranks(order.size());
      for (std::uint32_t rank = 0; rank < order.size(); ++rank) ranks[order[rank]] = rank;
      pack(order.size() - 1, [&](std::size_t row) { return ranks[key.codes[row]]; });
    } else if (key.nulls != nullptr || key.physical >= Physical::kFloat32) {
      add_column(key);
      free_bits_ = 0;
    } else {
      dispatch_integer(key.physical, [&]<typename T>() {
        const auto [least, greatest] = std::ranges::minmax(std::span(key.as<T>(), key.size));
        const auto above_least = [least](T value) {
          return static_cast<std::uint64_t>(value) - static_cast<std::uint64_t>(least);
        };
        pack(above_least(greatest), [&](std::size_t row) { return above_least(key.as<T>()[row]); });
      });
    }
  }

  [[nodiscard]] Buffer<std::uint32_t> sort() const { return sorted_rows(packed_, keys_); }

 private:
  void add_column(const Vector& flat) {
    keys_.push_back({packed_.columns.size()});
    packed_.columns.push_back(flat);
  }

  template <typename Number>
  void pack(std::uint64_t greatest, Number number_of) {
    const int bits = std::max<int>(std::bit_width(greatest), 1);
    if (bits > free_bits_) {
      words_.emplace_back().assign(packed_.rows, 0);
      add_column({Physical::kUInt64, packed_.rows, words_.back().data()});
      free_bits_ = 64;
    }
    const int shift = free_bits_ -= bits;
    std::uint64_t* words = words_.back().data();
    for (std::size_t row = 0, rows = packed_.rows; row < rows; ++row)
      words[row] |= std::uint64_t{number_of(row)} << shift;
  }

  Batch packed_;
  std::vector<SortColumn> keys_;
  std::vector<Buffer<std::uint64_t>> words_;
  int free_bits_ = 0;
};

}  // namespace

CodedRows::CodedRows(std::span<const DataType> types, MemoryBudget& budget) : memory_(budget) {
  const BudgetScope scope(memory_);
  for (const DataType& type : types)
    columns_.push_back({Column(type.physical()), type.physical() == Physical::kString
                                                     ? KeyIndex::make({&type, 1})
                                                     : nullptr});
}

void CodedRows::append(const Batch& batch) {
  const BudgetScope scope(memory_);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    Held& held = columns_[i];
    const Vector& values = batch.columns[i];
    if (!held.index) {
      held.values.append(values);
      continue;
    }
    held.codes.resize(rows_ + batch.rows);
    values.has_dictionary() ? translate(values, held, &held.codes[rows_])
                            : held.index->number({&values, 1}, &held.codes[rows_]);
  }
  rows_ += batch.rows;
}

void CodedRows::translate(const Vector& strings, Held& held, Code* codes) {
  if (std::exchange(held.translated_id, strings.dictionary_id) != strings.dictionary_id)
    held.translation.clear();
  held.translation.resize(std::max(strings.entry_count, held.translation.size()), kUnknown);
  const std::span<const Code> given(strings.codes, strings.size);
  unknown_.resize(given.size());
  std::size_t count = 0;
  for (const Code code : given) {
    Code& own = held.translation[code];
    unknown_[count] = code;
    count += own == kUnknown ? 1 : 0;
    own = std::min(own, kUnknown - 1);
  }
  if (count > 0) {
    room_.gather(strings.entries(), {unknown_.data(), count});
    numbered_.resize(count);
    held.index->number(std::array{room_.view()}, numbered_.data());
    for (std::size_t i = 0; i < count; ++i) held.translation[unknown_[i]] = numbered_[i];
  }
  std::ranges::transform(given, codes,
                         [own = held.translation.data()](Code code) { return own[code]; });
}

const Batch& CodedRows::all() {
  const BudgetScope scope(memory_);
  all_ = {rows_};
  for (Held& held : columns_) {
    if (held.index) held.index->read(0, held.index->size(), {&held.values, 1});
    all_.columns.push_back(held.index ? held.values.view().with_codes(held.codes, held.id)
                                      : held.values.view());
  }
  return all_;
}

Buffer<std::uint32_t> order_by(const Batch& rows, std::span<const std::size_t> keys) {
  if (is_sorted(rows, keys)) {
    Buffer<std::uint32_t> order(rows.rows);
    std::iota(order.begin(), order.end(), 0);
    return order;
  }
  KeyPacker packer(rows.rows);
  for (const std::size_t key : keys) packer.add(rows.columns[key]);
  return packer.sort();
}

Buffer<std::uint8_t> key_starts(const Batch& rows, std::span<const std::uint32_t> order,
                                std::span<const std::size_t> keys) {
  Buffer<std::uint8_t> starts;
  starts.assign(order.size(), 0);
  if (!order.empty()) starts[0] = 1;
  const auto mark = [&](auto differ) {
    for (std::size_t i = 1; i < order.size(); ++i)
      starts[i] |= differ(order[i - 1], order[i]) ? 1 : 0;
  };
  for (const std::size_t position : keys) {
    check_cancelled();
    const Vector key = rows.columns[position];
    if (key.has_dictionary()) {
      mark([&](std::uint32_t a, std::uint32_t b) { return key.codes[a] != key.codes[b]; });
      continue;
    }
    dispatch_number(key.physical, [&]<typename T>() {
      mark([&](std::uint32_t a, std::uint32_t b) {
        return key.is_null(a) != key.is_null(b) ||
               to_order_key(canonical_key<T>(key, a)) != to_order_key(canonical_key<T>(key, b));
      });
    });
  }
  return starts;
}

}  // namespace tallystick
