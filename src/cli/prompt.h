#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

namespace tallystick {

/// Reads statements from the terminal, with editing and history, until Ctrl-D or `exit`. They run
/// once a line ends with a semicolon, or is empty. Errors are printed, and the prompt goes on.
/// Tab completes keywords, `names`, the words typed so far and, within quotes, paths.
void run_prompt(const std::function<void(std::string_view)>& run,
                const std::function<std::set<std::string>()>& names);

}  // namespace tallystick
