#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>
#include "base/query_context.h"
#include "storage/key_ranges.h"
#include "storage/part_reader.h"

namespace tallystick {

class TableDictionaries;

/// The parts of a table, as they are at one moment.
class TableSource final : public Source {
 public:
  enum class Order : std::uint8_t {
    kStored,  ///< Part by part.
    /// By the sort key within each partition. A Replacing or Collapsing table gives only the rows
    /// that it keeps.
    kSorted,
    kSortedFromOldest,  ///< The same, where no partition has earlier parts than these.
  };

  /// Of parts that are not to be read whole. They start with a row group.
  using SomeRows = std::map<PartPtr, RowRange>;

  TableSource(TablePtr table, Order order, QueryContext& context, SomeRows some_rows = {});

  [[nodiscard]] std::span<const SourceColumn> columns() const override { return columns_; }
  [[nodiscard]] double guess_rows() const override { return static_cast<double>(table_->rows()); }
  [[nodiscard]] std::unique_ptr<Scan> scan(const ScanRequest& request) override;
  [[nodiscard]] std::shared_ptr<const Division> divide(const ScanRequest& request) override;

  [[nodiscard]] const TablePtr& table() const { return table_; }
  [[nodiscard]] bool gives_stored_rows() const { return order_ == Order::kStored; }

  /// A source of the same stored rows, in which those that agree in the first `key_count` columns
  /// of the sort key lie in one split. It serves only this filter. Null if the splits would be
  /// uneven.
  [[nodiscard]] std::shared_ptr<TableSource> with_whole_keys(std::size_t key_count,
                                                             const ScanRequest& request) const;

  /// Of such a source: whether its rows are sorted too, as those of one part are.
  [[nodiscard]] bool is_in_key_order() const { return ranges_->part_count() == 1; }

  /// Adds a last column with the codes of a column of strings, and returns their dictionary. It
  /// then serves only this filter. If there can be none, it adds nothing and returns null.
  [[nodiscard]] std::shared_ptr<const TableDictionary> add_codes(std::size_t position,
                                                                 const ScanRequest& request,
                                                                 TableDictionaries& dictionaries);

 private:
  [[nodiscard]] bool is_sorted() const;
  [[nodiscard]] Parts parts_for(const ScanRequest& request) const;

  TablePtr table_;
  Order order_;
  QueryContext& context_;
  SomeRows some_rows_;
  std::vector<SourceColumn> columns_;
  std::vector<CodedColumn> coded_;
  std::size_t key_count_ = 0;
  std::shared_ptr<const KeyRanges> ranges_;
};

/// Whether no two rows of a partition can have the same key, by what the catalog knows.
[[nodiscard]] bool has_distinct_keys(const Table& table);

/// The position of a table's column in a request. It is added if need be, with an id that no filter
/// has.
std::size_t place_in(ScanRequest& request, std::size_t column);

}  // namespace tallystick
