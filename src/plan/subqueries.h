// Subqueries within expressions. They cannot see the outer row, so each runs once, as it is bound.

#pragma once

#include "plan/binder.h"

namespace tallystick {

/// Its one value, or the tuple of its one row. Without a row, NULL.
[[nodiscard]] ExpressionPtr bind_scalar_subquery(const sql::Expression& subquery,
                                                 BindContext& context);

[[nodiscard]] ExpressionPtr bind_exists(const sql::Select& select, BindContext& context);

/// Whether `value` is among the rows. They are held in memory.
[[nodiscard]] ExpressionPtr bind_membership(const ExpressionPtr& value, const sql::Select& select,
                                            BindContext& context);

}  // namespace tallystick
