#pragma once

#include "plan/binder.h"

namespace tallystick {

/// Writes all of a query's rows to a file, or none.
void insert_into_file(const sql::InsertIntoFunction& insert, BindContext& context);

}  // namespace tallystick
