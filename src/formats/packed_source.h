#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "formats/source.h"

namespace tallystick {

/// Gives the columns `wanted` of packed batches to `sink`, and returns whether that wants more.
bool read_packed(std::string_view bytes, std::span<const DataType> types,
                 std::span<const std::size_t> wanted, const BatchSink& sink);
/// Each split has some runs of packed batches, which must outlive it.
[[nodiscard]] std::unique_ptr<Source> make_packed_source(
    const Schema& schema, std::vector<std::vector<std::string_view>> splits);

}  // namespace tallystick
