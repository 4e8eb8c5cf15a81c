#pragma once

#include <functional>
#include <memory>
#include <string>
#include "io/file_system.h"

namespace tallystick {

/// Those of the local `files` that lie in `folder`, where relative paths start. Neither `..` nor a
/// link leads out of it. `permit` is called before each use, and may throw.
[[nodiscard]] std::unique_ptr<FileSystem> confined_to(const std::string& folder, FileSystem& files,
                                                      std::function<void()> permit);

}  // namespace tallystick
