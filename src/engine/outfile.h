#pragma once

#include <memory>
#include "formats/format.h"
#include "io/file_system.h"
#include "sql/ast.h"

namespace tallystick {

/// That of FORMAT, or else the one that the name after INTO OUTFILE tells, or else the default.
[[nodiscard]] const Format& choose_format(const sql::Statement& statement,
                                          std::string_view default_format);

/// Null without INTO OUTFILE.
[[nodiscard]] std::unique_ptr<WritableFile> open_outfile(const sql::Statement& statement,
                                                         FileSystem& files);

}  // namespace tallystick
