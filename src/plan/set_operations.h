#pragma once

#include "plan/binder.h"

namespace tallystick {

/// A query that has operands: UNION, INTERSECT or EXCEPT.
[[nodiscard]] BoundSelect bind_set_operation(const sql::Select& select, BindContext& context);

}  // namespace tallystick
