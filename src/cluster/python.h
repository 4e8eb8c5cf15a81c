#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tallystick {

/// The command that runs main() of a module in the Python package's folder _cluster. The
/// interpreter is that of TALLYSTICK_PYTHON, or else that of `make python`, or else python3.
[[nodiscard]] std::vector<std::string> python_command(std::string_view module);
/// As exec and spawn take it.
[[nodiscard]] std::vector<char*> pointers_to(std::vector<std::string>& words);
/// For a command that could not be started.
[[noreturn]] void fail_for_python(const std::string& program, int error_number);

}  // namespace tallystick
