#pragma once

#include "sql/ast.h"
#include "sql/token_stream.h"

namespace tallystick::sql {

// These add what holds for the whole of `statement` to it, such as settings.

/// A query, or the rest of one after its `first` operand.
[[nodiscard]] Select parse_select(TokenStream& tokens, Statement& statement,
                                  const Select* first = nullptr);
/// What may follow FROM, or a query without brackets.
[[nodiscard]] Table parse_table(TokenStream& tokens, Statement& statement);
/// What follows SET or SETTINGS.
void parse_assignments(TokenStream& tokens, Statement& statement);

}  // namespace tallystick::sql
