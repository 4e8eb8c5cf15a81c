#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

namespace tallystick {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kEscapeLetters = "0bfnrtave";
constexpr std::string_view kEscapedBytes = "\0\b\f\n\r\t\a\v\x1b"sv;
constexpr std::size_t kWrittenEscapes = 6;  // ClickHouse reads the others, and does not write them.

/// Insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector cost(left.size() + 1, std::vector<std::size_t>(right.size() + 1));
  for (std::size_t i = 0; i <= left.size(); ++i) {
    for (std::size_t j = 0; j <= right.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (left[i - 1] == right[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

}  // namespace

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = to_lower(c);
  return lower;
}

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, [](char a, char b) { return to_lower(a) == to_lower(b); });
}

std::string_view trim(std::string_view text, std::string_view blanks) {
  const auto is_blank = [&](char c) { return std::ranges::find(blanks, c) != blanks.end(); };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::size_t character_count(std::string_view utf8) {
  return std::ranges::count_if(utf8, starts_character);
}

std::string printable(std::string_view text) {
  std::string out;
  unsigned char previous = 0;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (previous == 0xC2 && byte >= 0x80 && byte < 0xA0) {
      out.pop_back();
      out += fmt::format("\\u{:04x}", byte);
    } else if (c == '\n' || c == '\t' || c == '\r') {
      append_escaped({&c, 1}, '\'', out);
    } else if (byte < 0x20 || byte == 0x7F) {
      out += fmt::format("\\x{:02x}", byte);
    } else {
      out += c;
    }
    previous = byte;
  }
  return out;
}

std::string excerpt(std::string_view text) {
  std::size_t length = std::min<std::size_t>(text.size(), 80);
  while (length > 0 && length < text.size() && !starts_character(text[length])) --length;
  return fmt::format("'{}{}'", printable(text.substr(0, length)),
                     length < text.size() ? "..." : "");
}

std::string suggestion(std::string_view name, std::span<const std::string_view> candidates) {
  constexpr std::size_t kLongestName = 128;
  if (name.size() > kLongestName) return {};
  const std::string wanted = to_lower(name);
  std::size_t best_distance = std::min(name.size(), 2 + name.size() / 4);
  std::string_view best;
  for (const std::string_view candidate : candidates) {
    if (candidate.size() > kLongestName) continue;
    const std::size_t distance = edit_distance(wanted, to_lower(candidate));
    if (distance < best_distance) {
      best_distance = distance;
      best = candidate;
    }
  }
  return best.empty() ? std::string() : fmt::format(" Did you mean {}?", excerpt(best));
}

std::string readable_size(double bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.2f} {}", bytes, kUnits[unit]);
}

std::size_t append_unescaped(std::string_view text, std::string& out) {
  if (text.size() < 2) {
    out += text;
    return text.size();
  }
  const char letter = text[1];
  unsigned char byte = 0;
  if (letter == 'x' && text.size() >= 4 &&
      std::from_chars(&text[2], &text[2] + 2, byte, 16).ptr == &text[2] + 2) {
    out += static_cast<char>(byte);
    return 4;
  }
  if (const std::size_t known = kEscapeLetters.find(letter); known != std::string_view::npos) {
    out += kEscapedBytes[known];
    return 2;
  }
  // An unknown escape keeps its backslash, so that '\d' and '\%' reach a pattern as typed.
  const bool is_control = static_cast<unsigned char>(letter) < 0x20;
  if (!is_control && R"(\'"`/=)"sv.find(letter) == std::string_view::npos) out += '\\';
  out += letter;
  return 2;
}

void append_escaped(std::string_view text, char quote, std::string& out) {
  for (const char c : text) {
    const std::size_t known = static_cast<unsigned char>(c) < 0x20
                                  ? kEscapedBytes.substr(0, kWrittenEscapes).find(c)
                                  : std::string_view::npos;
    if (known != std::string_view::npos || c == '\\' || c == quote) out += '\\';
    out += known == std::string_view::npos ? c : kEscapeLetters[known];
  }
}

bool take_quoted(std::string_view& text, std::string& content) {
  const char quote = text[0];
  for (text.remove_prefix(1); !text.empty();) {
    if (text[0] == '\\') {
      text.remove_prefix(append_unescaped(text, content));
      continue;
    }
    const char c = text[0];
    text.remove_prefix(1);
    if (c == quote && !text.starts_with(quote)) return true;
    text.remove_prefix(c == quote ? 1 : 0);
    content += c;
  }
  return false;
}

std::string in_quotes(std::string_view text, char quote) {
  std::string out(1, quote);
  append_escaped(text, quote, out);
  return out + quote;
}

std::string as_name(std::string_view name) {
  const bool is_word = !name.empty() && !is_digit(name[0]) && std::ranges::all_of(name, [](char c) {
    return is_letter(c) || is_digit(c) || c == '_';
  });
  return is_word ? std::string(name) : in_quotes(name, '`');
}

void append_json(std::string_view text, std::string& out) {
  constexpr std::string_view kEscaped = "\"\\/\b\f\n\r\t";
  constexpr std::string_view kLetters = "\"\\/bfnrt";
  out += '"';
  for (const char c : text) {
    const bool is_control = static_cast<unsigned char>(c) < 0x20;
    if (!is_control && c != '"' && c != '\\' && c != '/') {
      out += c;
    } else if (const std::size_t at = kEscaped.find(c); at != std::string_view::npos) {
      out.append(1, '\\') += kLetters[at];
    } else {
      out += fmt::format("\\u{:04X}", static_cast<int>(c));
    }
  }
  out += '"';
}

}  // namespace tallystick
