#pragma once

#include "formats/file_table.h"

namespace tallystick {

/// Throws unless rows of `schema`, written in the set's format, would continue its one file: the
/// same encoding, separator and number of fields, and no column under another's name.
void check_appendable(const FileSet& set, const Schema& schema);

}  // namespace tallystick
