#pragma once

#include <span>

namespace tallystick {

/// `tallystick cluster`. The process becomes command.py of the Python package, which has the flags.
[[noreturn]] void run_cluster(std::span<char* const> arguments);

}  // namespace tallystick
