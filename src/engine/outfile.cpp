#include "engine/outfile.h"

#include "base/text.h"
#include "formats/compression.h"

namespace tallystick {

const Format& choose_format(const sql::Statement& statement, std::string_view default_format) {
  if (!statement.format.empty()) return find_format(statement.format);
  if (statement.outfile.empty()) return find_format(default_format);
  const Format* by_name = format_of_path(statement.outfile);
  return by_name != nullptr ? *by_name : find_format("TabSeparated");
}

std::unique_ptr<WritableFile> open_outfile(const sql::Statement& statement, FileSystem& files) {
  const std::string& path = statement.outfile;
  if (path.empty()) return nullptr;
  if (!statement.replaces_outfile && files.exists(path))
    fail(ErrorCode::kCannotOpenFile, "{} exists. To replace it, write TRUNCATE after its name.",
         printable(path));
  return with_compression(statement.replaces_outfile ? files.replace(path) : files.create(path),
                          path);
}

}  // namespace tallystick
