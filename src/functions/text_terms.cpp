#include "functions/text_terms.h"

#include <unicode/uchar.h>
#include <unicode/uscript.h>
#include <unicode/utf8.h>
#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

namespace tallystick {
namespace {

constexpr int kLongestTerm = 255;

enum class Class : std::uint8_t {
  kOther,
  kLetter,
  kDigit,
  kKatakana,
  kUnspaced,  ///< Of a script such as Thai, whose runs stay whole.
  kAlone,
  kConnector,
  kMark,
  kBetweenLetters,
  kBetweenDigits,
  kBetweenEither,
};
using enum Class;

Class look_up(UChar32 character) {
  switch (u_getIntPropertyValue(character, UCHAR_WORD_BREAK)) {
    case U_WB_ALETTER:
    case U_WB_HEBREW_LETTER:
      return kLetter;
    case U_WB_NUMERIC:
      return kDigit;
    case U_WB_KATAKANA:
      return kKatakana;
    case U_WB_EXTENDNUMLET:
      return kConnector;
    case U_WB_EXTEND:
    case U_WB_FORMAT:
    case U_WB_ZWJ:
      return kMark;
    case U_WB_MIDLETTER:
      return kBetweenLetters;
    case U_WB_MIDNUM:
      return kBetweenDigits;
    case U_WB_MIDNUMLET:
    case U_WB_SINGLE_QUOTE:
      return kBetweenEither;
    default:
      break;
  }
  if (u_getIntPropertyValue(character, UCHAR_LINE_BREAK) == U_LB_COMPLEX_CONTEXT) return kUnspaced;
  const int script = u_getIntPropertyValue(character, UCHAR_SCRIPT);
  const bool is_picture = u_hasBinaryProperty(character, UCHAR_EXTENDED_PICTOGRAPHIC) != 0;
  return script == USCRIPT_HAN || script == USCRIPT_HIRAGANA || is_picture ? kAlone : kOther;
}

struct Character {
  UChar32 code = 0;
  Class kind = kOther;
  std::size_t size = 0;
};

Character first_of(std::string_view text) {
  static const auto kAscii = [] {
    std::array<Class, 128> all{};
    for (UChar32 code = 0; code < 128; ++code) all[code] = look_up(code);
    return all;
  }();
  if (text.empty()) return {};
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.begin());
  if (bytes[0] < 128) return {bytes[0], kAscii[bytes[0]], 1};
  const auto length = static_cast<std::int32_t>(std::min<std::size_t>(text.size(), U8_MAX_LENGTH));
  std::int32_t size = 0;
  UChar32 code = 0;
  // NOLINTNEXTLINE(bugprone-*,readability-*): it is ICU's macro.
  U8_NEXT_OR_FFFD(bytes, size, length, code);
  return {code, look_up(code), static_cast<std::size_t>(size)};
}

/// Whether `next` goes on a word that ends in `last`. `rest` comes after it.
bool joins(Class last, Class next, std::string_view rest) {
  const auto is_alphanumeric = [](Class kind) { return kind == kLetter || kind == kDigit; };
  if (next == kMark) return true;
  if (next >= kBetweenLetters)
    return is_alphanumeric(last) && next != (last == kLetter ? kBetweenDigits : kBetweenLetters) &&
           first_of(rest).kind == last;
  if (next == kOther || next == kAlone || last == kAlone) return false;
  if (last == kUnspaced || next == kUnspaced) return last == next;
  return last == next || last == kConnector || next == kConnector ||
         (is_alphanumeric(last) && is_alphanumeric(next));
}

void append_lower(UChar32 code, std::string& out) {
  std::array<std::uint8_t, U8_MAX_LENGTH> bytes{};
  const UChar32 lower = u_tolower(code);
  std::size_t size = 0;
  U8_APPEND_UNSAFE(bytes, size, lower);  // NOLINT(bugprone-*,readability-*): it is ICU's macro.
  out.append(bytes.begin(), bytes.begin() + size);
}

}  // namespace

void for_each_term(std::string_view text, const std::function<void(std::string_view)>& visit) {
  std::string term;
  int length = 0;
  bool is_word = false;  // Connectors alone are none.
  Class last = kOther;
  const auto end_term = [&] {
    if (is_word) visit(term);
    term.clear();
    length = 0;
    is_word = false;
  };
  while (!text.empty()) {
    const Character next = first_of(text);
    text.remove_prefix(next.size);
    if (length == kLongestTerm || (length > 0 && !joins(last, next.kind, text))) end_term();
    if (length == 0 && (next.kind == kOther || next.kind >= kMark)) continue;
    append_lower(next.code, term);
    ++length;
    is_word = is_word || next.kind < kConnector;
    if (next.kind < kMark) last = next.kind;
  }
  end_term();
}

}  // namespace tallystick
