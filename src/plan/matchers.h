#pragma once

#include <vector>

#include "plan/expression_binder.h"

namespace tallystick {

/// The columns of `*`, `t.*` or COLUMNS('pattern'), after any EXCEPT, REPLACE and APPLY.
[[nodiscard]] std::vector<BoundColumn> bind_matcher(const sql::Expression& star, Scope& scope,
                                                    ExpressionBinder& binder, BindContext& context);

}  // namespace tallystick
