#pragma once

#include "formats/file_table.h"

namespace tallystick {

/// A column whose value comes from the path of each row's file.
struct PathColumn {
  SourceColumn about;
  std::vector<Value> values;  ///< One for each file.
};

/// One for each key of `key=value` folders, and then `_file` and `_path`. A name that the files
/// have themselves stays theirs.
[[nodiscard]] std::vector<PathColumn> path_columns(const FileSet& set,
                                                   std::span<const SourceColumn> stored);

}  // namespace tallystick
