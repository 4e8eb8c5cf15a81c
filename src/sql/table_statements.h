#pragma once

#include "sql/ast.h"
#include "sql/token_stream.h"

namespace tallystick::sql {

// The statements about tables. Each starts after its first word.

[[nodiscard]] Create parse_create(TokenStream& tokens, Statement& statement);
[[nodiscard]] Drop parse_drop(TokenStream& tokens, bool only_rows);
[[nodiscard]] Insert parse_insert(TokenStream& tokens, Statement& statement);
/// All but SHOW CREATE, as the query of a system table.
[[nodiscard]] Select parse_show(TokenStream& tokens);

[[nodiscard]] TableName parse_table_name(TokenStream& tokens);

}  // namespace tallystick::sql
