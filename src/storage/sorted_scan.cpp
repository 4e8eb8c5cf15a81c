#include "storage/sorted_scan.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <utility>
#include <vector>
#include "column/selection.h"
#include "exec/workspace.h"
#include "functions/function.h"
#include "storage/coded_rows.h"
#include "storage/part_index.h"
#include "storage/row_choice.h"
#include "storage/table_source.h"

namespace tallystick {
namespace {

/// The parts of `filter` that hold for all rows of a key or for none. Another could hide the row
/// that replaces an older one.
ExpressionPtr on_keys(const ExpressionPtr& filter, const std::set<ColumnId>& keys,
                      const Settings& settings) {
  if (!filter) return nullptr;
  if (filter->is_call_of("and")) {
    std::vector<ExpressionPtr> parts;
    for (const ExpressionPtr& operand : filter->arguments)
      parts.push_back(on_keys(operand, keys, settings));
    std::erase(parts, nullptr);
    return parts.size() > 1 ? make_call("and", parts, settings)
                            : (parts.empty() ? nullptr : parts[0]);
  }
  bool is_on_keys = true;
  for_each_column(*filter, [&](const Expression& column) {
    is_on_keys = is_on_keys && keys.contains(column.column);
  });
  return is_on_keys ? filter : nullptr;
}

/// About what a row takes while it is sorted.
std::uint64_t row_bytes(const Parts& parts, std::size_t columns) {
  std::uint64_t widest = 0;
  for (const PartPtr& part : parts)
    widest =
        std::max(widest, part->rows < kBatchRows / 16 ? 0 : part->file->record().size / part->rows);
  return 32 + 16 * columns + 3 * widest;
}

class SortedScan final : public Scan {
 public:
  SortedScan(const Table& table, const ScanRequest& request, bool is_oldest, QueryContext& context)
      : table_(table.about),
        request_(request),
        wanted_columns_(request.columns.size()),
        is_oldest_(is_oldest),
        workspace_(context, 0, 1) {
    const Settings& settings = context.settings();
    std::set<ColumnId> key_ids;
    for (const std::uint32_t id : table_->key) {
      keys_.push_back(place_in(request_, table_->position_of(id)));
      key_ids.insert(request_.ids[keys_.back()]);
    }
    for (const std::size_t position : RowChoice::inputs_of(*table_))
      choosers_.push_back(place_in(request_, position));
    if (table_->chooses_rows()) request_.filter = on_keys(request.filter, key_ids, settings);
    const std::vector<SourceColumn> columns = source_columns(*table_);
    for (const std::size_t position : request_.columns) types_.push_back(columns[position].type);

    for (auto& [partition, parts] : table.partitions()) {
      const auto may_have_rows = [&](const ScanRequest& wanted, const PartPtr& part) {
        return may_pass(*table_, *part, wanted, settings);
      };
      if (std::ranges::none_of(parts, std::bind_front(may_have_rows, request))) continue;
      std::erase_if(parts, std::not_fn(std::bind_front(may_have_rows, request_)));
      const KeyRanges::Shape shape{keys_.size(), 2 * kGroupRows,
                                   2 * workspace_.share() / row_bytes(parts, types_.size()),
                                   context.thread_count(), !table_->chooses_rows()};
      const KeyRanges& ranges = partitions_.emplace_back(*table_, parts, shape, request_, settings);
      for (std::size_t i = 0; i < ranges.size(); ++i) splits_.emplace_back(&ranges, i);
    }
  }

  [[nodiscard]] std::size_t split_count() const override { return splits_.size(); }
  [[nodiscard]] std::unique_ptr<SplitReader> make_reader() override {
    return std::make_unique<Reader>(*this);
  }

 private:
  class Reader final : public SplitReader {
   public:
    explicit Reader(const SortedScan& scan)
        : scan_(scan),
          parts_(PartReader::make(*scan.table_, scan.request_, scan.workspace_.settings())),
          rooms_(scan.types_.size()) {
      for (const std::size_t position : scan.keys_) order_.push_back({position});
    }

    /// A range has up to a page too many of each part. If that does not fit, it takes several
    /// passes.
    bool read(std::size_t split, const BatchSink& sink) override {
      const auto [ranges, range] = scan_.splits_[split];
      std::optional<RowStore> from;
      do {
        std::unique_ptr<CodedRows> rows = fresh_rows();
        std::optional<RowStore> until;
        std::size_t most_bytes = 2 * scan_.workspace_.share();
        ranges->read(range, *parts_, scan_.keys_, [&](const Batch& batch) {
          const std::size_t first = from ? rows_before(batch, *from, false) : 0;
          const std::size_t end = until ? rows_before(batch, *until, false) : batch.rows;
          if (first < end) rows->append(slice(batch, first, end - first, some_));
          if (rows->bytes() < most_bytes) return true;
          rows = shrink(*rows, most_bytes / 2, until);
          most_bytes = std::max(most_bytes, rows->bytes() * 3 / 2);
          return true;
        });
        if (!emit(*rows, scan_.wanted_columns_, sink)) return false;
        from = std::move(until);
      } while (from);
      return true;
    }

   private:
    [[nodiscard]] std::unique_ptr<CodedRows> fresh_rows() const {
      return std::make_unique<CodedRows>(scan_.types_, scan_.workspace_.context().budget());
    }

    [[nodiscard]] RowStore row_of(const Batch& batch, std::size_t row) {
      RowStore one(scan_.types_);
      one.append(slice(batch, row, 1, some_));
      return one;
    }

    /// How many rows of a sorted batch have a lesser key than `bound`, or also the same.
    [[nodiscard]] std::size_t rows_before(const Batch& batch, const RowStore& bound,
                                          bool or_same) const {
      Batch one;
      bound.read(0, one);
      const auto rows = std::views::iota(std::size_t{0}, batch.rows);
      return std::ranges::partition_point(rows,
                                          [&](std::size_t row) {
                                            return compare_rows(batch, row, one, 0, order_) <
                                                   (or_same ? 1 : 0);
                                          }) -
             rows.begin();
    }

    /// Keeps about `bytes` of the first keys, each whole but for versions that others replace.
    /// `until` gets a row of the first key that it drops.
    std::unique_ptr<CodedRows> shrink(CodedRows& full, std::size_t bytes,
                                      std::optional<RowStore>& until) {
      std::unique_ptr<CodedRows> kept = fresh_rows();
      std::optional<RowStore> last;
      emit(full, scan_.types_.size(), [&](const Batch& batch) {
        const std::size_t end = last ? rows_before(batch, *last, true) : batch.rows;
        if (end > 0) kept->append(slice(batch, 0, end, some_));
        if (end < batch.rows) until = row_of(batch, end);
        if (!last && kept->bytes() >= bytes) last = row_of(batch, batch.rows - 1);
        return end == batch.rows;
      });
      return kept;
    }

    bool emit(CodedRows& rows, std::size_t column_count, const BatchSink& sink) {
      const Batch& all = rows.all();
      RowChoice choice{order_by(all, scan_.keys_)};
      if (scan_.table_->chooses_rows()) {
        Batch inputs;
        for (const std::size_t place : scan_.choosers_)
          inputs.columns.push_back(all.columns[place]);
        choice = RowChoice::choose(scan_.table_->engine, inputs, choice.rows,
                                   key_starts(all, choice.rows, scan_.keys_), scan_.is_oldest_);
      }
      Batch batch{0, std::vector<Vector>(column_count)};
      for (std::size_t first = 0; first < choice.rows.size(); first += batch.rows) {
        batch.rows = std::min(kBatchRows, choice.rows.size() - first);
        for (std::size_t i = 0; i < column_count; ++i) {
          batch.columns[i] =
              !choice.weights.empty() && i == scan_.choosers_.back()
                  ? Vector{Physical::kInt64, batch.rows, &choice.weights[first]}
                  : rooms_[i].gather(all.columns[i], {&choice.rows[first], batch.rows});
        }
        if (!sink(batch)) return false;
      }
      return true;
    }

    const SortedScan& scan_;
    std::unique_ptr<PartReader> parts_;
    std::vector<Selection::Room> rooms_;
    std::vector<SortColumn> order_;
    Batch some_;
  };

  DefinitionPtr table_;
  ScanRequest request_;
  std::size_t wanted_columns_;
  bool is_oldest_;
  Workspace workspace_;
  std::vector<DataType> types_;
  std::vector<std::size_t> keys_;
  std::vector<std::size_t> choosers_;
  std::deque<KeyRanges> partitions_;
  std::vector<std::pair<const KeyRanges*, std::size_t>> splits_;
};

}  // namespace

std::unique_ptr<Scan> make_sorted_scan(const Table& table, const ScanRequest& request,
                                       bool is_oldest, QueryContext& context) {
  return std::make_unique<SortedScan>(table, request, is_oldest, context);
}

}  // namespace tallystick
