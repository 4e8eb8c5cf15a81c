#pragma once

#include <span>
#include "plan/binder.h"

namespace tallystick {

/// All changes are one commit, and inserts go on meanwhile. Only a new column whose default differs
/// from row to row, and MATERIALIZE PROJECTION, touch the parts.
void alter_table(const TableName& name, std::span<const sql::Change> changes, BindContext& context);

}  // namespace tallystick
