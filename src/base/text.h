#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace tallystick {

[[nodiscard]] constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
[[nodiscard]] constexpr bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
[[nodiscard]] constexpr bool starts_character(char utf8) { return (utf8 & 0xC0) != 0x80; }
[[nodiscard]] constexpr char to_lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c;
}

[[nodiscard]] std::string to_lower(std::string_view text);
[[nodiscard]] bool equal_ignoring_case(std::string_view left, std::string_view right);
[[nodiscard]] std::string_view trim(std::string_view text, std::string_view blanks = " \t\r\n");
[[nodiscard]] std::size_t character_count(std::string_view utf8);

/// Spells control characters as escapes, so that the text cannot steer a terminal.
[[nodiscard]] std::string printable(std::string_view text);

/// A user's value for a message: quoted, printable and cut to a readable length.
[[nodiscard]] std::string excerpt(std::string_view text);

/// " Did you mean 'x'?" for the candidate nearest to `name`, or nothing if none is near.
[[nodiscard]] std::string suggestion(std::string_view name,
                                     std::span<const std::string_view> candidates);

/// "1.50 MiB"
[[nodiscard]] std::string readable_size(double bytes);

/// Decodes the backslash escape that `text` starts with, and returns how many bytes it took.
/// SQL strings and tab-separated files share these escapes.
std::size_t append_unescaped(std::string_view text, std::string& out);

/// Appends `text` with backslash escapes for control characters, backslashes and `quote`.
void append_escaped(std::string_view text, char quote, std::string& out);

/// Takes a quoted string off the front of `text`. False if it is never closed.
bool take_quoted(std::string_view& text, std::string& content);
[[nodiscard]] std::string in_quotes(std::string_view text, char quote);
/// As SQL writes a name: in backticks, unless it is one word.
[[nodiscard]] std::string as_name(std::string_view name);

/// Appends `text` as a JSON string. Bytes that are not UTF-8 pass as they are, as in ClickHouse.
void append_json(std::string_view text, std::string& out);

}  // namespace tallystick
