#include "formats/parquet/page_index.h"

#include <parquet/page_index.h>
#include <parquet/properties.h>
#include <parquet/statistics.h>
#include <set>

#include "base/numbers.h"
#include "base/query_context.h"

namespace tallystick {

namespace {

Buffer<char> read_index(const ReadableFile& file, const parquet::IndexLocation& place) {
  if (place.offset < 0 || place.length <= 0 || Int128{place.offset} + place.length > file.size())
    fail(ErrorCode::kIncorrectData, "The page index lies outside the file.");
  Buffer<char> bytes(place.length);
  file.read(place.offset, bytes);
  return bytes;
}

}  // namespace

std::vector<PageRange> page_ranges(const ParquetFile& file, const parquet::RowGroupMetaData& group,
                                   int leaf, const DataType& type) {
  const std::unique_ptr<parquet::ColumnChunkMetaData> chunk = group.ColumnChunk(leaf);
  const std::optional bounds_place = chunk->GetColumnIndexLocation();
  const std::optional starts_place = chunk->GetOffsetIndexLocation();
  // The index is trusted where the chunk's own bounds are.
  if (!bounds_place || !starts_place || !chunk->statistics() || !chunk->statistics()->HasMinMax())
    return {};
  const parquet::ColumnDescriptor& column = *group.schema()->Column(leaf);
  const Buffer<char> bounds_bytes = read_index(file.bytes(), *bounds_place);
  const Buffer<char> starts_bytes = read_index(file.bytes(), *starts_place);
  const parquet::ReaderProperties properties;
  const auto bounds =
      parquet::ColumnIndex::Make(column, bounds_bytes.data(), bounds_bytes.size(), properties);
  const auto starts =
      parquet::OffsetIndex::Make(starts_bytes.data(), starts_bytes.size(), properties);
  if (!bounds || bounds->null_pages().size() != starts->page_locations().size()) return {};

  std::vector<PageRange> pages;
  for (const parquet::PageLocation& page : starts->page_locations()) {
    const std::size_t i = pages.size();
    const auto first = static_cast<std::size_t>(page.first_row_index);
    if ((i == 0 ? first != 0 : first <= pages.back().first_row) ||
        std::cmp_greater_equal(first, group.num_rows()))
      return {};
    ValueRange& values = pages.emplace_back(first).values;
    values.may_have_nulls =
        type.nullable &&
        (bounds->null_pages()[i] || !bounds->has_null_counts() || bounds->null_counts()[i] != 0);
    values.has_only_nulls = type.nullable && bounds->null_pages()[i];
    if (bounds->null_pages()[i]) continue;
    values.least = read_bound(bounds->encoded_min_values()[i], column, type);
    values.greatest = read_bound(bounds->encoded_max_values()[i], column, type);
    if (!values.least || !values.greatest) values.least = values.greatest = nullptr;
  }
  return pages;
}

std::vector<RowRange> rows_that_may_pass(const ExpressionPtr& filter, ValueRanges ranges,
                                         const PageRanges& pages, std::size_t rows,
                                         const Settings& settings) {
  std::map<std::size_t, ValueRanges> changes;
  for (const auto& [id, own] : pages) {
    for (const PageRange& page : own) changes[page.first_row][id] = page.values;
  }
  if (changes.size() < 2) return {{0, rows}};
  std::vector<RowRange> wanted;
  for (auto change = changes.begin(); change != changes.end();) {
    check_cancelled();
    for (const auto& [id, values] : change->second) ranges[id] = values;
    const std::size_t first = change->first;
    const std::size_t end = ++change != changes.end() ? change->first : rows;
    if (!may_pass(filter, ranges, settings)) continue;
    !wanted.empty() && wanted.back().end == first ? void(wanted.back().end = end)
                                                  : wanted.push_back({first, end});
  }
  return wanted;
}

}  // namespace tallystick
