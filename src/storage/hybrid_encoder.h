#pragma once

#include <cstdint>
#include <span>
#include "base/buffer.h"
#include "column/vector.h"

namespace tallystick {

/// Appends numbers of `width` bits in Parquet's mix of runs and packed bits.
void encode_hybrid(std::span<const Code> numbers, unsigned width, Buffer<std::uint8_t>& out);

}  // namespace tallystick
