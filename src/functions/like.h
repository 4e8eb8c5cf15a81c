#pragma once

#include <string>

#include "base/settings.h"
#include "functions/expression.h"

namespace tallystick {

/// Gives whether each string is LIKE `pattern`, or without `is_wanted` whether it is not.
[[nodiscard]] Kernel like_kernel(const std::string& pattern, bool ignores_case, bool is_wanted,
                                 const Settings& settings);

}  // namespace tallystick
