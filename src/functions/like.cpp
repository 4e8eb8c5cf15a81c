#include "functions/like.h"

#include "base/numbers.h"
#include "base/query_context.h"
#include "base/text.h"
#include "functions/find_text.h"
#include "functions/library.h"
#include "functions/regular_expression.h"

namespace tallystick {

namespace {

using Text = std::string_view;

/// Trying a longer one at every place of a text can take seconds.
constexpr std::size_t kLongPiece = 64;

/// What stands between two % signs.
struct Piece {
  /// Where a match that starts at `at` ends, or npos.
  [[nodiscard]] std::size_t match_at(Text subject, std::size_t at) const {
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (at == subject.size() || (is_any[i] == 0 && subject[at] != text[i])) return Text::npos;
      for (++at; is_any[i] != 0 && at < subject.size() && !starts_character(subject[at]);) ++at;
    }
    return at;
  }

  /// Where its first match from `at` on ends, or npos.
  [[nodiscard]] std::size_t match_from(Text subject, std::size_t at) const {
    const Text start = Text(text).substr(0, is_any.find('\1'));
    for (; (at = find_text(subject, start, at)) != Text::npos; ++at) {
      if (start.size() == text.size()) return at + text.size();
      if (text.size() > kLongPiece) check_cancelled();
      const bool may_start = at == subject.size() || starts_character(subject[at]);
      if (const std::size_t end = may_start ? match_at(subject, at) : Text::npos; end != Text::npos)
        return end;
    }
    return Text::npos;
  }

  /// Whether the subject ends with a match that starts at `from` or later.
  [[nodiscard]] bool ends(Text subject, std::size_t from) const {
    std::size_t at = subject.size();
    for (std::size_t i = text.size(); i-- > 0;) {
      if (at <= from) return false;
      for (--at; is_any[i] != 0 && at > from && !starts_character(subject[at]);) --at;
    }
    return match_at(subject, at) == subject.size();
  }

  std::string text;
  std::string is_any;  ///< 1 where `text` has a _ sign.
};

std::vector<Piece> split(const std::string& pattern) {
  std::vector<Piece> pieces(1);
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char c = pattern[i];
    if (c == '%') {
      pieces.emplace_back();
      continue;
    }
    if (c == '\\' && i + 1 == pattern.size())
      fail(ErrorCode::kBadArguments, "The pattern {} ends with a backslash.", excerpt(pattern));
    if (c == '\\' && Text("%_\\").find(pattern[i + 1]) != Text::npos) ++i;
    pieces.back().text += pattern[i];
    pieces.back().is_any += static_cast<char>(c == '_');
  }
  return pieces;
}

/// Takes each middle piece at its first place, which leaves the most room for the rest.
bool matches(std::span<const Piece> pieces, Text subject) {
  std::size_t at = pieces.front().match_at(subject, 0);
  if (pieces.size() == 1) return at == subject.size();
  for (std::size_t i = 1; i + 1 < pieces.size() && at != Text::npos; ++i)
    at = pieces[i].match_from(subject, at);
  return at != Text::npos && pieces.back().ends(subject, at);
}

std::string as_regular_expression(std::span<const Piece> pieces) {
  std::string expression = "^";
  for (const Piece& piece : pieces) {
    if (&piece != pieces.data()) expression += "\\C*";  // Any bytes, also those that are not UTF-8.
    for (std::size_t i = 0; i < piece.text.size(); ++i)
      expression += piece.is_any[i] != 0 ? "." : RE2::QuoteMeta(Text(&piece.text[i], 1));
  }
  return expression + '$';
}

/// Writes the padded `text` in lower case, and returns whether all of it is ASCII.
bool lower_ascii(Text text, Buffer<char>& out) {
  constexpr std::size_t kStep = 16;
  out.resize(text.size());
  char all = 0;
  for (const char c : text) all |= c;
  // Whole steps, which the compiler makes one vector each.
  for (std::size_t at = 0; at < text.size(); at += kStep) {
    auto step = load_unaligned<std::array<char, kStep>>(&text[at]);
    for (char& c : step) c = to_lower(c);
    std::memcpy(&out[at], step.data(), kStep);
  }
  return (all & 0x80) == 0;
}

}  // namespace

Kernel like_kernel(const std::string& pattern, bool ignores_case, bool is_wanted,
                   const Settings& settings) {
  const std::vector<Piece> pieces = split(ignores_case ? to_lower(pattern) : pattern);
  if (!ignores_case)
    return unary_kernel<std::uint8_t, Text>(
        [=](Text subject) { return matches(pieces, subject) == is_wanted; });
  // Only RE2 knows the cases of other letters.
  const auto expression =
      std::make_shared<const RegularExpression>(as_regular_expression(pieces), true);
  const bool is_ascii = settings.use_simd_decoding &&
                        std::ranges::all_of(pattern, [](char c) { return (c & 0x80) == 0; });
  return [=](const KernelInput& input, Column& out) {
    auto* results = out.overwrite<std::uint8_t>(input.rows);
    Buffer<char> lower;
    for (const Text subject : std::span(input.arguments[0].as<Text>(), input.rows)) {
      *results++ = (is_ascii && lower_ascii(subject, lower)
                        ? matches(pieces, {lower.data(), lower.size()})
                        : RE2::PartialMatch(subject, expression->compiled())) == is_wanted;
    }
  };
}

}  // namespace tallystick
