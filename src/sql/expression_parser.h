#pragma once

#include <string>

#include "sql/ast.h"
#include "sql/token_stream.h"

namespace tallystick::sql {

/// An expression, and `AS alias` if that follows.
[[nodiscard]] Expression parse_expression(TokenStream& tokens);

/// It leaves an AS that follows.
[[nodiscard]] Expression parse_unaliased(TokenStream& tokens);

/// Of an expression that stands alone in `text`: its function form, which is the same however it is
/// spaced or bracketed.
[[nodiscard]] std::string normal_text(std::string_view text);

/// An alias, with or without AS. Empty if none comes next.
[[nodiscard]] std::string parse_alias(TokenStream& tokens);

/// An expression in the list of SELECT, with its alias or, after a star, EXCEPT, REPLACE and APPLY.
[[nodiscard]] Expression parse_column(TokenStream& tokens);

[[nodiscard]] SortKey parse_sort_key(TokenStream& tokens);

/// A name or a call, with no operator after it, as in FROM.
[[nodiscard]] Expression parse_table_name_or_call(TokenStream& tokens);

}  // namespace tallystick::sql
