#include "sql/secrets.h"

#include <algorithm>
#include "base/text.h"

namespace tallystick::sql {

Position start_of_secret(std::string_view text) {
  const auto is_in_word = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
  std::string_view previous;
  bool is_of_user = false;
  for (Position at = 0; at < text.size();) {
    const std::string_view word(text.begin() + at,
                                std::find_if_not(text.begin() + at, text.end(), is_in_word));
    at += std::max<std::size_t>(word.size(), 1);
    if (word.empty()) continue;
    const auto is = [](std::string_view one, std::string_view other) {
      return equal_ignoring_case(one, other);
    };
    if (is(previous, "IDENTIFIED") && (is(word, "BY") || is(word, "WITH"))) return at;
    // The keyword may be misspelt, or missing.
    if (is_of_user && !is(word, "IF") && !is(word, "NOT") && !is(word, "EXISTS")) {
      const Position quote = text.find_first_of("'\"", at + 1);
      if (quote < text.find(';', at) &&
          to_lower(text.substr(at, quote - at)).find("identified by") == kNoPosition)
        return quote;
      is_of_user = false;
    }
    is_of_user = is_of_user ||
                 (is(word, "USER") &&
                  (is(previous, "CREATE") || is(previous, "ALTER") || is(previous, "REPLACE")));
    previous = word;
  }
  return kNoPosition;
}

std::string without_secret(std::string_view text) {
  const Position start = start_of_secret(text);
  return std::string(text.substr(0, start)) + (start < text.size() ? " '[HIDDEN]'" : "");
}

}  // namespace tallystick::sql
