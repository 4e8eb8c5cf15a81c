#pragma once

#include "sql/ast.h"
#include "sql/token_stream.h"

namespace tallystick::sql {

/// Reads a statement that makes, changes, checks or copies tables, other than INSERT. False if none
/// comes next.
[[nodiscard]] bool parse_change(TokenStream& tokens, Statement& statement);

}  // namespace tallystick::sql
