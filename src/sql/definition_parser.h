#pragma once

#include <string>
#include <vector>
#include "sql/ast.h"
#include "sql/token_stream.h"

namespace tallystick::sql {

/// After CREATE, of a table or a view.
[[nodiscard]] Create parse_create(TokenStream& tokens, Statement& statement);

// The parts that ALTER has too.

/// With `may_lack_type`, a name alone will do.
[[nodiscard]] ColumnDefinition parse_column_definition(TokenStream& tokens,
                                                       bool may_lack_type = false);
/// After TTL.
[[nodiscard]] std::vector<Expiry> parse_expiries(TokenStream& tokens);
/// In its brackets.
[[nodiscard]] std::string parse_projection_query(TokenStream& tokens);

}  // namespace tallystick::sql
