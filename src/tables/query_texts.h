#pragma once

#include <string>
#include <string_view>
#include "sql/ast.h"

namespace tallystick {

// What can be told of stored SQL before it is bound.

/// The first function in a text whose value does not follow from its arguments, if there is one.
[[nodiscard]] std::string changing_function(std::string_view text);

/// Whether a word or a quoted name of a stored text is `name`.
[[nodiscard]] bool mentions(std::string_view text, std::string_view name);
/// Why the result of a query over all rows may not be that over each insert, put together. Empty if
/// it is.
[[nodiscard]] std::string why_not_incremental(const sql::Select& select, std::string_view text);

}  // namespace tallystick
