#pragma once

#include <map>
#include <vector>

#include "formats/parquet/parquet_file.h"
#include "formats/pruning.h"

namespace tallystick {

struct PageRange {
  std::size_t first_row;
  ValueRange values;
};
using PageRanges = std::map<ColumnId, std::vector<PageRange>>;

/// What the page index says of a flat chunk, in the type of its column. Empty if it has none.
[[nodiscard]] std::vector<PageRange> page_ranges(const ParquetFile& file,
                                                 const parquet::RowGroupMetaData& group, int leaf,
                                                 const DataType& type);

struct RowRange {
  std::size_t first;
  std::size_t end;
};

/// Of a row group, whose columns lie within `ranges`.
[[nodiscard]] std::vector<RowRange> rows_that_may_pass(const ExpressionPtr& filter,
                                                       ValueRanges ranges, const PageRanges& pages,
                                                       std::size_t rows, const Settings& settings);

}  // namespace tallystick
