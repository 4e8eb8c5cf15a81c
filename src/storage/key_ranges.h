#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>
#include "column/column.h"
#include "exec/row_order.h"
#include "storage/part_reader.h"

namespace tallystick {

/// Cuts some parts into ascending ranges of the first columns of the sort key, by the first row of
/// each page. All rows of a range can then be grouped or sorted without a look at the others.
class KeyRanges {
 public:
  struct Shape {
    std::size_t key_count;
    std::uint64_t rows;       ///< About this many in a range, and fewer if that keeps threads busy.
    std::uint64_t most_rows;  ///< It holds even where many parts make so small a range slow.
    std::size_t threads;
    /// Rows with one key may lie in several ranges, in their order.
    bool may_cut_keys = false;
  };

  /// Rows that cannot pass the request's filter do not count towards the size of a range.
  KeyRanges(const Definition& table, Parts parts, Shape shape, const ScanRequest& request,
            const Settings& settings);

  [[nodiscard]] std::size_t size() const { return bounds_.size() + 1; }
  [[nodiscard]] std::size_t part_count() const { return parts_.size(); }
  /// Whether no range is so large that the other threads would wait long for it.
  [[nodiscard]] bool is_even() const { return is_even_; }

  /// Part by part. `keys` are the positions of the key columns in the reader's batches.
  bool read(std::size_t range, PartReader& reader, std::span<const std::size_t> keys,
            const BatchSink& sink) const;

 private:
  struct Mark {
    std::size_t part;
    std::uint64_t row;
    std::uint64_t rows;
  };

  void add_marks(const Definition& table, std::size_t part, const ScanRequest& request,
                 const Settings& settings);
  void choose_bounds(const Shape& shape);
  /// Whether a row of a part lies before the range that starts at the mark `bound`.
  [[nodiscard]] bool is_before(const Batch& keys, std::size_t row, std::size_t part,
                               std::size_t bound) const;
  /// The first of a part's marks that does not.
  [[nodiscard]] std::size_t first_mark(std::size_t part, std::size_t bound) const;

  Parts parts_;
  bool may_cut_keys_;
  std::vector<SortColumn> order_;
  std::vector<Mark> marks_;
  std::vector<std::size_t> first_marks_ = {0};  ///< Of each part, and then their number.
  std::vector<Column> key_columns_;
  Batch keys_;  ///< A row for each mark.
  std::vector<std::size_t> bounds_;
  bool is_even_ = true;
};

}  // namespace tallystick
