#pragma once

#include <map>
#include <vector>

#include "formats/parquet/parquet_file.h"
#include "formats/pruning.h"

namespace tallystick {

/// What the page index or the headers say of a flat chunk, in the type of its column. May be empty.
[[nodiscard]] std::vector<PageRange> page_ranges(const ParquetFile& file,
                                                 const parquet::RowGroupMetaData& group, int leaf,
                                                 const DataType& type);

}  // namespace tallystick
