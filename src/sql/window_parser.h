#pragma once

#include "sql/ast.h"
#include "sql/token_stream.h"

namespace tallystick::sql {

/// What follows OVER, with its brackets.
[[nodiscard]] Window parse_window(TokenStream& tokens);

}  // namespace tallystick::sql
