#include "formats/parquet/page_index.h"

#include <parquet/page_index.h>
#include <parquet/properties.h>
#include <parquet/statistics.h>
#include <set>

#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include "base/numbers.h"
#include "formats/arrow/arrow_io.h"

namespace tallystick {

namespace {

Buffer<char> read_index(const ReadableFile& file, const parquet::IndexLocation& place) {
  if (place.offset < 0 || place.length <= 0 || Int128{place.offset} + place.length > file.size())
    fail(ErrorCode::kIncorrectData, "The page index lies outside the file.");
  Buffer<char> bytes(place.length);
  file.read(place.offset, bytes);
  return bytes;
}

/// Without an index, the headers of the pages may have their bounds. They are worth reading only
/// where the values are in order, so it gives up once two pages overlap.
std::vector<PageRange> ranges_in_headers(const ParquetFile& file,
                                         const parquet::ColumnChunkMetaData& chunk,
                                         const parquet::ColumnDescriptor& column,
                                         const DataType& type) {
  const std::int64_t begin = chunk.data_page_offset();
  if (begin <= 0 || std::cmp_greater_equal(begin, file.bytes().size()) || chunk.crypto_metadata())
    return {};
  StreamWindow window;
  const std::unique_ptr<parquet::PageReader> reader = parquet::PageReader::Open(
      as_arrow_stream(file.bytes(), begin, file.bytes().size(), window), chunk.num_values(),
      parquet::Compression::UNCOMPRESSED, parquet::ReaderProperties(), column);
  std::vector<PageRange> pages;
  std::size_t rows = 0;
  bool is_in_order = true;
  reader->set_data_page_filter([&](const parquet::DataPageStats& page) {
    const parquet::EncodedStatistics* statistics = page.encoded_statistics;
    ValueRange values{.may_have_nulls = type.nullable};
    if (statistics != nullptr && statistics->has_min && statistics->has_max &&
        page.num_values > 0) {
      values.least = read_bound(statistics->min(), column, type);
      values.greatest = read_bound(statistics->max(), column, type);
    }
    is_in_order = values.least && values.greatest &&
                  (pages.empty() || pages.back().values.greatest->value <= values.least->value);
    pages.push_back({std::exchange(rows, rows + page.num_values), values});
    return window.skips_next = is_in_order;
  });
  while (is_in_order && reader->NextPage() != nullptr) {
  }
  return is_in_order && std::cmp_equal(rows, chunk.num_values()) ? pages : std::vector<PageRange>();
}

}  // namespace

std::vector<PageRange> page_ranges(const ParquetFile& file, const parquet::RowGroupMetaData& group,
                                   int leaf, const DataType& type) {
  const std::unique_ptr<parquet::ColumnChunkMetaData> chunk = group.ColumnChunk(leaf);
  const std::optional bounds_place = chunk->GetColumnIndexLocation();
  const std::optional starts_place = chunk->GetOffsetIndexLocation();
  // The index is trusted where the chunk's own bounds are.
  if (!chunk->statistics() || !chunk->statistics()->HasMinMax()) return {};
  const parquet::ColumnDescriptor& column = *group.schema()->Column(leaf);
  // Old writers put bounds in headers by the order of signed numbers, whatever the type.
  if (!bounds_place || !starts_place)
    return column.sort_order() == parquet::SortOrder::SIGNED && !type.is_float()
               ? ranges_in_headers(file, *chunk, column, type)
               : std::vector<PageRange>();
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
    // Some writers flag a page whose bounds they do not know.
    if (bounds->null_pages()[i] && bounds->has_null_counts() && bounds->null_counts()[i] <= 0)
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

}  // namespace tallystick
