#pragma once

#include <optional>
#include <string_view>

#include "sql/ast.h"
#include "sql/token_stream.h"

namespace tallystick::sql {

/// Reads a script one statement at a time, so that each can run before the next is looked at.
/// The text must outlive the statements.
class Parser {
 public:
  explicit Parser(std::string_view script, Rows rows = Rows::kInScript)
      : script_(script), rows_(rows) {}

  /// Empty at the end of the script.
  [[nodiscard]] std::optional<Statement> next();

 private:
  std::string_view script_;
  Rows rows_;
  Position position_ = 0;
};

/// Reads a list of columns such as "id UInt32, `first name` String".
[[nodiscard]] Schema parse_structure(std::string_view text);

}  // namespace tallystick::sql
