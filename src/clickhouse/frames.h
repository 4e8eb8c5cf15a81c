#pragma once

#include <memory>
#include "io/file_system.h"
#include "io/held_data.h"

namespace tallystick {

// ClickHouse's own compression, which the parameters `compress` and `decompress` ask for. A frame
// is a checksum, a method, its two sizes and up to a megabyte or so of data.

/// Writes frames of LZ4.
[[nodiscard]] std::unique_ptr<WritableFile> with_frames(std::unique_ptr<WritableFile> next);

/// Reads frames of LZ4, of zstd or of plain bytes, and checks them.
[[nodiscard]] Input from_frames(Input frames);

}  // namespace tallystick
