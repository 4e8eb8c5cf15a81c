#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_set>

#include "base/query_context.h"
#include "formats/format.h"
#include "formats/source.h"

namespace tallystick {

struct FileOrigin;

/// The arguments of file().
struct FileRequest {
  std::string pattern;
  const Format* format = nullptr;  ///< Null to go by the extension, or else by the content.
  std::optional<Schema> structure;
  /// The names in the query, in lower case. A first row that has one of them is a header.
  std::unordered_set<std::string> mentioned_names;
  bool wants_all_columns = false;
  /// How another process reaches the files. Null if it cannot.
  std::shared_ptr<const FileOrigin> origin;
};

/// The files of a glob as one table, with the columns that their paths give.
[[nodiscard]] std::unique_ptr<Source> make_file_source(const FileRequest& request,
                                                       FileSystem& files, QueryContext& context);

/// The same, but it owns the `files`.
[[nodiscard]] std::unique_ptr<Source> make_file_source(const FileRequest& request,
                                                       const std::shared_ptr<FileSystem>& files,
                                                       QueryContext& context);

/// The same for the one file of `data`, which messages call by the request's pattern.
[[nodiscard]] std::unique_ptr<Source> make_data_source(const FileRequest& request,
                                                       std::unique_ptr<ReadableFiles> data,
                                                       QueryContext& context);

/// Whether it is one of those, and its files are Parquet on this machine.
[[nodiscard]] bool is_local_parquet(const Source& source);

}  // namespace tallystick
