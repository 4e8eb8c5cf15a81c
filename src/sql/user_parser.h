#pragma once

#include <optional>
#include "sql/ast.h"
#include "sql/token_stream.h"

namespace tallystick::sql {

/// CREATE, ALTER or DROP USER, GRANT or REVOKE, if one comes next.
[[nodiscard]] std::optional<ChangeUser> parse_user_change(TokenStream& tokens);

}  // namespace tallystick::sql
