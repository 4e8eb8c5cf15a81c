#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace tallystick::sql {

/// A byte offset into the text of a script.
using Position = std::size_t;
inline constexpr Position kNoPosition = SIZE_MAX;

/// " (line 1, column 8)", then that line and a caret under the place. Empty for kNoPosition.
[[nodiscard]] std::string point_at(std::string_view text, Position position);

enum class TokenKind : std::uint8_t { kEnd, kWord, kQuotedName, kNumber, kString, kSymbol };

struct Token {
  TokenKind kind = TokenKind::kEnd;
  std::string_view text;  ///< As written, with any quotes.
  Position position = 0;

  /// Whether this is the given symbol, or the given bare word in any letter case.
  [[nodiscard]] bool is(std::string_view spelling) const;
  /// The name or the string that it stands for.
  [[nodiscard]] std::string unquoted() const;
};

/// The first token at or after `position`, past blanks and comments. Throws on an open quote.
[[nodiscard]] Token read_token(std::string_view text, Position position);

}  // namespace tallystick::sql
