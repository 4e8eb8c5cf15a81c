#pragma once

#include "plan/expression_binder.h"

namespace tallystick {

/// Nothing unless a key has WITH FILL. `keys` are the columns of the `written` ones.
[[nodiscard]] std::optional<FillStep> bind_fill(const sql::Select& select,
                                                std::span<const sql::SortKey* const> written,
                                                std::span<const SortStep::Key> keys,
                                                std::span<const BoundColumn> outputs,
                                                ExpressionBinder& binder, BindContext& context);

}  // namespace tallystick
