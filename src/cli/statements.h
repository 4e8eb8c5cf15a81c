#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>
#include "base/query_context.h"
#include "io/held_data.h"
#include "sql/ast.h"

namespace tallystick {

/// The flags that `local` and `client` share.
struct StatementOptions {
  /// The settings and parameters, for assign(). Throws if a flag is neither.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> values() const;

  std::vector<std::string> queries;
  std::string queries_file;
  std::string format;
  bool prints_time = false;
  bool shows_progress = false;
  std::vector<std::pair<std::string, std::string>> settings;
  /// Parameters, and settings that are ignored or unknown.
  std::vector<std::string> other_flags;
};

/// As Session::execute().
using Execute = std::function<void(const sql::Statement&, std::string_view default_format, Output&,
                                   QueryMonitor&, const Input&)>;

/// Takes statements from the flags, a file, the prompt or standard input, and shows their progress
/// and results. Outside the prompt, the first error is thrown. Those that `are_remote` use no
/// memory here.
void run_statements(const StatementOptions& options, const Execute& execute, bool are_remote);

}  // namespace tallystick
