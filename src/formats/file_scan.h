#pragma once

#include <memory>
#include <vector>

#include "formats/file_table.h"
#include "formats/path_columns.h"

namespace tallystick {

/// One for each column. Null where it is stored in the files.
using FromPaths = std::vector<const PathColumn*>;

/// Some files, with the columns that they store and those that their paths give.
struct FilesAsTable {
  const FileSet& set;
  FileTable& stored;
  const FromPaths& from_paths;

  /// All parts of the files whose paths do not rule them out.
  [[nodiscard]] std::vector<FileSplit> splits_for(const ScanRequest& request) const;
  [[nodiscard]] ScanRequest stored_part_of(const ScanRequest& request) const;
};

[[nodiscard]] std::unique_ptr<FileTable> make_file_table(const FileSet& set);
[[nodiscard]] std::unique_ptr<Scan> make_file_scan(const FilesAsTable& files,
                                                   const ScanRequest& request,
                                                   std::vector<FileSplit> splits);

}  // namespace tallystick
