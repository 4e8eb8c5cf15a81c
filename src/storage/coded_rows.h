#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>
#include "base/memory_budget.h"
#include "column/key_index.h"

namespace tallystick {

/// Rows on their way into sorted order. Each distinct string is held and sorted once, and rows have
/// its code. It belongs to one thread.
class CodedRows {
 public:
  CodedRows(std::span<const DataType> types, MemoryBudget& budget);

  void append(const Batch& batch);
  [[nodiscard]] std::size_t size() const { return rows_; }
  [[nodiscard]] std::size_t bytes() const { return memory_.used(); }

  /// All rows, which may be far more than a batch. Strings are dictionary vectors whose entries all
  /// differ. It holds until the next append().
  [[nodiscard]] const Batch& all();

 private:
  struct Held {
    Column values;  ///< Of strings, the entries.
    std::unique_ptr<KeyIndex> index;
    Buffer<Code> codes;
    std::uint64_t id = new_dictionary_id();
    /// Our codes for those of the dictionary that came last.
    Buffer<Code> translation;
    std::uint64_t translated_id = 0;
  };

  void translate(const Vector& strings, Held& held, Code* codes);

  MemoryBudget memory_;
  std::vector<Held> columns_;
  std::size_t rows_ = 0;
  Batch all_;
  Buffer<Code> unknown_;
  Buffer<Code> numbered_;
  Column room_;
};

// These take what CodedRows::all() gave, and the positions of the keys among its columns.

/// The numbers of the rows in ascending order. Equal rows keep theirs.
[[nodiscard]] Buffer<std::uint32_t> order_by(const Batch& rows, std::span<const std::size_t> keys);
/// Flags each of the rows `order` whose keys differ from those before it.
[[nodiscard]] Buffer<std::uint8_t> key_starts(const Batch& rows,
                                              std::span<const std::uint32_t> order,
                                              std::span<const std::size_t> keys);

}  // namespace tallystick
