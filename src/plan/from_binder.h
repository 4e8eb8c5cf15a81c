#pragma once

#include "plan/scope.h"

namespace tallystick {

/// The tables of a SELECT, with their joins.
[[nodiscard]] Scope bind_from(const sql::Select& select, BindContext& context);

/// Returns the number of its first column.
std::size_t bind_table(const sql::Table& table, BindContext& context, Scope& scope);

}  // namespace tallystick
