#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>
#include "plan/binder.h"

namespace tallystick {

/// Checks all that a table's definition says, and completes it: the types of defaults, the ids of
/// columns and projections, the hidden columns and the key. What is complete already stays as it
/// is.
void complete_definition(Definition& table, BindContext& context);

/// The value of each column of `table`, where the columns `given` are the columns from 0 on. The
/// others get their defaults, and so does a NULL that only `given` allows.
[[nodiscard]] std::vector<ExpressionPtr> bind_row(const Definition& table, const Schema& given,
                                                  BindContext& context);

/// The positions of the columns that a stored expression uses.
[[nodiscard]] std::set<std::size_t> columns_in(const Definition& table, const std::string& text,
                                               BindContext& context);
/// Those that ORDER BY, PARTITION BY and the engine's choice of rows go by.
[[nodiscard]] std::set<std::size_t> placing_columns(const Definition& table, BindContext& context);

}  // namespace tallystick
