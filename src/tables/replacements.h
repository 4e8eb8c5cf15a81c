#pragma once

#include "tables/deletions.h"
#include "tables/reserved_table.h"

namespace tallystick {

/// Merges some parts if there are many. Reserving a table cancels its merges, so a stream of
/// replacements has to make its own. It comes before rows are found.
void keep_parts_few(ReservedTable& reserved);

/// Deletes rows of a plain table and inserts new parts, in one commit. A view in step whose target
/// aggregates stays so: the groups that the rows were in are computed again.
void replace_rows(ReservedTable& reserved, const FoundRows& gone, const Parts& inserted);

}  // namespace tallystick
