#pragma once

#include "formats/source.h"

namespace tallystick {

using ReadSplit = std::function<bool(std::size_t split, const BatchSink& sink)>;

/// A scan whose readers keep nothing from one split to the next. Threads call `read` at once.
[[nodiscard]] std::unique_ptr<Scan> make_scan(std::size_t split_count, ReadSplit read);

/// Overwrites `out` with `count` rows from `first` on. Threads call it at once.
using ReadRange =
    std::function<void(std::uint64_t first, std::size_t count, std::span<Column> out)>;

/// A scan of rows that can be had by their numbers.
[[nodiscard]] std::unique_ptr<Scan> make_range_scan(std::uint64_t rows, std::vector<DataType> types,
                                                    ReadRange read);

}  // namespace tallystick
