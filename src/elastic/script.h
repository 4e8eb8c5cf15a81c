#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>
#include "elastic/json.h"

namespace tallystick::elastic {

/// Computes a number from those of its variables, or for moving_fn from the values of a window. A
/// condition is 1 or 0.
using Script = std::function<double(std::span<const double>)>;

/// Takes one expression of Painless: arithmetic, comparisons, logic, `?:`, Math and
/// MovingFunctions. Without `variables`, it has a window named `values`. Throws for anything else.
[[nodiscard]] Script compile_script(const Json& script, const std::vector<std::string>& variables);

}  // namespace tallystick::elastic
