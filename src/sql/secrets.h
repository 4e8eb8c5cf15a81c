#pragma once

#include <string>
#include <string_view>
#include "sql/lexer.h"

namespace tallystick::sql {

/// Where a password may begin in a script, which need not be sound SQL: after the word IDENTIFIED,
/// or in a statement about a user, after its name. kNoPosition if nowhere.
[[nodiscard]] Position start_of_secret(std::string_view text);

/// The text up to there, and a mark for the rest. All SQL that is shown or logged passes through
/// this.
[[nodiscard]] std::string without_secret(std::string_view text);

}  // namespace tallystick::sql
