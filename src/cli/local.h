#pragma once

#include <string>
#include <utility>
#include <vector>

namespace tallystick {

struct LocalOptions {
  std::vector<std::string> queries;
  std::string queries_file;
  std::string path;
  std::string format;
  bool prints_time = false;
  bool shows_progress = false;
  std::vector<std::pair<std::string, std::string>> settings;
  /// Parameters, and settings that are ignored or unknown.
  std::vector<std::string> other_flags;
};

/// `tallystick local`. Outside the prompt, the first error is thrown.
void run_local(const LocalOptions& options);

}  // namespace tallystick
