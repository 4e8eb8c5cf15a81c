#include "storage/table_source.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>
#include "exec/bucket_counting.h"
#include "storage/part_index.h"
#include "storage/sorted_scan.h"
#include "storage/table_dictionary.h"
#include "storage/table_division.h"

namespace tallystick {
namespace {

/// A range's table of groups should stay in the cache, but its first row group is often read twice.
constexpr std::uint64_t kRangeRows = 2 * kGroupRows;

struct Split {
  PartPtr part;
  RowRange rows;
};

/// Of `splits`, or else of `ranges`.
class StoredScan final : public Scan {
 public:
  struct Work {
    DefinitionPtr table;
    ScanRequest request;
    const Settings& settings;
    std::size_t wanted_columns;
    std::vector<Split> splits;
    std::shared_ptr<const KeyRanges> ranges;
    std::vector<std::size_t> keys;
    std::vector<CodedColumn> coded;
  };

  explicit StoredScan(Work work) : work_(std::move(work)) {}

  [[nodiscard]] std::size_t split_count() const override {
    return work_.ranges ? work_.ranges->size() : work_.splits.size();
  }
  [[nodiscard]] std::unique_ptr<SplitReader> make_reader() override {
    return std::make_unique<Reader>(work_);
  }

 private:
  class Reader final : public SplitReader {
   public:
    explicit Reader(const Work& work)
        : work_(work),
          parts_(PartReader::make(*work.table, work.request, work.settings, work.coded)) {}

    bool read(std::size_t split, const BatchSink& sink) override {
      if (!work_.ranges)
        return parts_->read(*work_.splits[split].part, work_.splits[split].rows, sink);
      return work_.ranges->read(split, *parts_, work_.keys, [&](const Batch& batch) {
        wanted_ = batch;
        wanted_.columns.resize(work_.wanted_columns);
        return sink(wanted_);
      });
    }

   private:
    const Work& work_;
    std::unique_ptr<PartReader> parts_;
    Batch wanted_;
  };

  Work work_;
};

}  // namespace

TableSource::TableSource(TablePtr table, Order order, QueryContext& context, SomeRows some_rows)
    : table_(std::move(table)),
      order_(order),
      context_(context),
      some_rows_(std::move(some_rows)),
      columns_(source_columns(*table_->about)) {}

Parts TableSource::parts_for(const ScanRequest& request) const {
  Parts parts = table_->parts;
  std::erase_if(parts, [&](const PartPtr& part) {
    return !may_pass(*table_->about, *part, request, context_.settings());
  });
  return parts;
}

bool TableSource::is_sorted() const {
  return order_ != Order::kStored && (table_->about->chooses_rows() || !table_->about->key.empty());
}

std::unique_ptr<Scan> TableSource::scan(const ScanRequest& request) {
  const Definition& table = *table_->about;
  if (is_sorted())
    return make_sorted_scan(*table_, request, order_ == Order::kSortedFromOldest, context_);
  StoredScan::Work work{
      table_->about, request, context_.settings(), request.columns.size(), {}, ranges_, {}, coded_};
  for (std::size_t i = 0; i < key_count_; ++i)
    work.keys.push_back(place_in(work.request, table.position_of(table.key[i])));
  for (const PartPtr& part : ranges_ ? Parts() : parts_for(request)) {
    const auto some = some_rows_.find(part);
    const RowRange rows = some != some_rows_.end() ? some->second : RowRange{0, part->rows};
    for (std::uint64_t first = rows.first; first < rows.end; first += kGroupRows)
      work.splits.push_back({part, {first, std::min(first + kGroupRows, rows.end)}});
  }
  return std::make_unique<StoredScan>(std::move(work));
}

std::shared_ptr<const Division> TableSource::divide(const ScanRequest& request) {
  // A part that the filter rules out may still have the row that replaces another.
  return divide_table({table_->about, is_sorted() ? table_->parts : parts_for(request)},
                      is_sorted() ? order_ : Order::kStored, context_.settings());
}

std::shared_ptr<TableSource> TableSource::with_whole_keys(std::size_t key_count,
                                                          const ScanRequest& request) const {
  if (!some_rows_.empty()) return nullptr;
  auto source = std::make_shared<TableSource>(*this);
  source->key_count_ = key_count;
  source->ranges_ = std::make_shared<const KeyRanges>(
      *table_->about, parts_for(request),
      KeyRanges::Shape{key_count, kRangeRows, UINT64_MAX, context_.thread_count()}, request,
      context_.settings());
  return source->ranges_->is_even() ? source : nullptr;
}

std::shared_ptr<const TableDictionary> TableSource::add_codes(std::size_t position,
                                                              const ScanRequest& request,
                                                              TableDictionaries& dictionaries) {
  const Definition& table = *table_->about;
  if (position >= table.columns.size() || order_ != Order::kStored || ranges_) return nullptr;
  const ColumnDefinition& column = table.columns[position];
  const Parts parts = parts_for(request);
  const auto is_widened = [&](const PartPtr& part) {
    const Part::StoredColumn* stored = part->find(column.id);
    return stored != nullptr && stored->type != column.type;
  };
  if (std::ranges::any_of(parts, is_widened)) return nullptr;
  std::shared_ptr<TableDictionary> dictionary = dictionaries.find(table, column.id, parts);
  if (!dictionary) return nullptr;
  coded_.push_back({position, dictionary});
  columns_.push_back({column.name, code_type(), true});
  return dictionary;
}

bool has_distinct_keys(const Table& table) {
  if (!std::ranges::all_of(table.parts, &Part::has_distinct_keys)) return false;
  for (auto& [partition, parts] : table.partitions()) {
    if (parts.size() == 1) continue;
    if (table.about->key.empty()) return false;
    std::vector<std::pair<Value, Value>> spans;
    for (const PartPtr& part : parts) {
      const Part::StoredColumn& key = *part->find(table.about->key[0]);
      if (key.bounds.nulls > 0 || is_null(key.bounds.least) || key.type.is_float()) return false;
      spans.emplace_back(key.bounds.least, key.bounds.greatest);
    }
    std::ranges::sort(spans);
    if (std::ranges::adjacent_find(spans, [](const auto& low, const auto& high) {
          return low.second >= high.first;
        }) != spans.end())
      return false;
  }
  return true;
}

std::size_t place_in(ScanRequest& request, std::size_t column) {
  const std::size_t place = std::ranges::find(request.columns, column) - request.columns.begin();
  if (place == request.columns.size()) {
    request.columns.push_back(column);
    request.ids.push_back(UINT32_MAX - place);
  }
  return place;
}

}  // namespace tallystick
