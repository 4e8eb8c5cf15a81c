#pragma once

#include <string>
#include "cli/statements.h"

namespace tallystick {

/// `tallystick local`. If `path` is empty, nothing is kept.
void run_local(const StatementOptions& options, const std::string& path);

}  // namespace tallystick
