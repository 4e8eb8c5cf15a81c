#pragma once

#include <memory>
#include <string>

#include "io/file_system.h"

namespace tallystick {

/// Opens a text file without its byte order mark. One that is marked as UTF-16 is turned into
/// UTF-8, in memory; any other is bytes.
[[nodiscard]] std::unique_ptr<ReadableFile> open_text(ReadableFiles& files,
                                                      const std::string& path);
/// Of such a file: whether opening it has meant converting all of it.
[[nodiscard]] bool is_converted(const ReadableFile& text);

}  // namespace tallystick
