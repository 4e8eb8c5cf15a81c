#pragma once

#include <cstdint>
#include <memory>

#include "formats/source.h"

namespace tallystick {

/// The column `number`, which counts up from `first`.
[[nodiscard]] std::unique_ptr<Source> make_numbers_source(std::uint64_t first, std::uint64_t count);

/// Rows that are already in memory.
[[nodiscard]] std::unique_ptr<Source> make_rows_source(const Schema& schema, RowStore rows);

}  // namespace tallystick
