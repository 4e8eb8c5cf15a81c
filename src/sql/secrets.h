#pragma once

#include <string>
#include <string_view>
#include <vector>
#include "sql/lexer.h"

namespace tallystick::sql {

/// Where a password may begin in a script, which need not be sound SQL: after the word IDENTIFIED,
/// or in a statement about a user, after its name. kNoPosition if nowhere.
[[nodiscard]] Position start_of_secret(std::string_view text);

/// What may be a key, a login or a token among the arguments of s3(), url() and their like, or a
/// password of a Kafka table. They are parts of `text`, in order, and hold no quote of their own.
[[nodiscard]] std::vector<std::string_view> keys_in(std::string_view text);

/// With a mark for each of those, and for all from the start of a secret on. All SQL that is logged
/// passes through this.
[[nodiscard]] std::string without_secret(std::string_view text);
/// With only the first marks, for a stored definition.
[[nodiscard]] std::string without_keys(std::string_view text);

}  // namespace tallystick::sql
