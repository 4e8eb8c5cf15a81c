// Finding, replacing and splitting by plain strings.

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.h"
#include "functions/find_text.h"
#include "functions/library.h"
#include "functions/row_function.h"

namespace tallystick {
namespace {

using enum TypeId;
using Text = std::string_view;

template <bool kCountsCharacters>
ExpressionPtr position(Call& call) {
  require_kinds(call, kCountsCharacters ? "ss" : "ssi");
  if (!kCountsCharacters && call.size() == 2)
    return call.computed_by(
        kUInt64, {binary_kernel<std::uint64_t, Text, Text>(
                     [](Text text, Text wanted) { return find_text(text, wanted) + 1; })});
  return by_rows(call, kUInt64, [](Row& row) {
    const std::size_t at =
        find_text(row.text(0), row.text(1), std::max<std::int64_t>(row.integer(2), 1) - 1);
    row.give<std::uint64_t>(kCountsCharacters && at != Text::npos
                                ? character_count(row.text(0).substr(0, at)) + 1
                                : at + 1);
  });
}

/// The function whose name is its own without "CaseInsensitive", of the strings in lower case.
ExpressionPtr ignoring_case(Call& call) {
  for (std::size_t i = 0; i < 2; ++i) call.arguments[i] = call.other("lower", {call.arguments[i]});
  return call.other(call.name.substr(0, call.name.find("CaseInsensitive")), call.arguments);
}

ExpressionPtr count_substrings(Call& call) {
  require_kinds(call, "s");
  return by_rows(call, kUInt64, [](Row& row) {
    const Text wanted = row.text(1);
    std::uint64_t count = 0;
    for (std::size_t at = 0;
         !wanted.empty() && (at = find_text(row.text(0), wanted, at)) != Text::npos;
         at += wanted.size())
      ++count;
    row.give(count);
  });
}

bool is_in_token(char c) { return is_letter(c) || is_digit(c) || (c & 0x80) != 0; }

ExpressionPtr has_token(Call& call) {
  require_kinds(call, "s");
  const std::string& token = call.constant_string(1);
  call.require(1, !token.empty() && std::ranges::all_of(token, is_in_token), "one word");
  return by_rows(call, kUInt8, [](Row& row) {
    const Text text = row.text(0);
    std::size_t at = 0;
    while ((at = find_text(text, row.text(1), at)) != Text::npos) {
      const std::size_t end = at + row.text(1).size();
      if ((at == 0 || !is_in_token(text[at - 1])) &&
          (end == text.size() || !is_in_token(text[end])))
        break;
      at = end;
    }
    row.give<std::uint8_t>(at != Text::npos);
  });
}

void require_texts(Call& call, std::size_t i) {
  const DataType& type = call.type(i);
  call.require(i, type.is_array() && (type.parts[0].is_string() || type.parts[0].is_nothing()),
               "an array of strings");
}

ExpressionPtr search_any(Call& call) {
  require_kinds(call, "sa");
  require_texts(call, 1);
  return by_rows(call, kUInt8, [](Row& row) {
    DecodedValue decoded;
    row.give<std::uint8_t>(std::ranges::any_of(row.items(1), [&](Text item) {
      const Vector wanted = decoded.take(row.type(1).parts[0], item);
      return !wanted.is_null(0) && find_text(row.text(0), *wanted.as<Text>()) != Text::npos;
    }));
  });
}

template <bool kReplacesAll>
ExpressionPtr replace(Call& call) {
  require_kinds(call, "s");
  return by_rows(call, kString, [](Row& row) {
    Text rest = row.text(0);
    const Text wanted = row.text(1);
    for (std::size_t at = 0; !wanted.empty() && (at = find_text(rest, wanted)) != Text::npos;) {
      row.bytes.append(rest.substr(0, at)) += row.text(2);
      rest.remove_prefix(at + wanted.size());
      if (!kReplacesAll) break;
    }
    row.bytes += rest;
    row.give_bytes();
  });
}

ExpressionPtr split_by_string(Call& call) {
  require_kinds(call, "ssi");
  if (call.name == "splitByChar") call.require(0, call.constant_string(0).size() == 1, "one byte");
  return by_rows(call, DataType::array(kString), [](Row& row) {
    const Text separator = row.text(0);
    Text rest = row.text(1);
    for (std::int64_t left = row.integer(2); !separator.empty() || !rest.empty();) {
      const std::size_t at = separator.empty() ? 1 : find_text(rest, separator);
      row.add_text(rest.substr(0, at));
      if (at == Text::npos || left == 1) break;
      if (left > 1) --left;
      rest.remove_prefix(at + separator.size());
    }
    row.give_array();
  });
}

ExpressionPtr substring_index(Call& call) {
  require_kinds(call, "ssi");
  call.require(1, call.constant_string(1).size() == 1, "one byte");
  return by_rows(call, kString, [](Row& row) {
    const Text text = row.text(0);
    const char separator = row.text(1)[0];
    std::int64_t left = row.integer(2);
    if (left >= 0) {
      const auto* end =
          std::ranges::find_if(text, [&](char c) { return (left -= c == separator ? 1 : 0) <= 0; });
      row.give(Text(text.begin(), end));
    } else {
      const auto last = std::find_if(text.rbegin(), text.rend(),
                                     [&](char c) { return c == separator && ++left == 0; });
      row.give(Text(last.base(), text.end()));
    }
  });
}

/// The runs of bytes that are in a word.
template <auto kIsInWord>
ExpressionPtr split_into_words(Call& call) {
  require_kinds(call, "s");
  return by_rows(call, DataType::array(kString), [](Row& row) {
    const Text text = row.text(0);
    for (const auto* end = text.begin(); end != text.end();) {
      const auto* first = std::find_if(end, text.end(), kIsInWord);
      end = std::find_if_not(first, text.end(), kIsInWord);
      if (first != end) row.add_text({first, end});
    }
    row.give_array();
  });
}

constexpr bool is_not_blank(char c) { return c != ' ' && (c < '\t' || c > '\r'); }

ExpressionPtr capitalise_words(Call& call) {
  require_kinds(call, "s");
  call.arguments[0] = call.other("lower", call.arguments);
  return by_rows(call, kString, [](Row& row) {
    bool is_in_word = false;
    for (const char c : row.text(0)) {
      row.bytes += is_letter(c) && !is_in_word ? static_cast<char>(c - 'a' + 'A') : c;
      is_in_word = is_letter(c) || is_digit(c);
    }
    row.give_bytes();
  });
}

ExpressionPtr join_texts(Call& call) {
  require_kinds(call, "as");
  call.convert(0, DataType::array(DataType(kString).or_null(call.type(0).parts[0].nullable)));
  return by_rows(call, kString, [](Row& row) {
    DecodedValue decoded;
    Text separator;
    for (Text item : row.items(0)) {
      const Vector value = decoded.take(row.type(0).parts[0], item);
      if (value.is_null(0)) continue;
      row.bytes.append(std::exchange(separator, row.size() > 1 ? row.text(1) : "")) +=
          *value.as<Text>();
    }
    row.give_bytes();
  });
}

ExpressionPtr concat_with_separator(Call& call) {
  require_kinds(call, "s-");
  std::vector<ExpressionPtr> parts;
  for (std::size_t i = 1; i < call.size(); ++i) {
    if (i > 1) parts.push_back(call.arguments[0]);
    parts.push_back(call.other("toString", {call.arguments[i]}));
  }
  return call.other("concat", parts);
}

constexpr Text kSameInAnyCase = "The same in any case of ASCII letters.";

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"position", 2, 3, position<false>,
     "position(s, part[, start]): its first byte, counted from 1, or 0."},
    {"positionCaseInsensitive", 2, 3, ignoring_case, kSameInAnyCase},
    {"positionUTF8", 2, 2, position<true>, "As position, in characters."},
    {"countSubstrings", 2, 2, count_substrings, "How often a part stands in s, without overlaps."},
    {"countSubstringsCaseInsensitive", 2, 2, ignoring_case, kSameInAnyCase},
    {"hasToken", 2, 2, has_token, "Whether it stands there as a whole word."},
    {"hasTokenCaseInsensitive", 2, 2, ignoring_case, kSameInAnyCase},
    {"multiSearchAny", 2, 2, search_any, "Whether s has any part in an array."},
    {"replaceOne", 3, 3, replace<false>, "replaceOne(s, part, replacement), the first time."},
    {"replaceAll replace", 3, 3, replace<true>, "The same each time."},
    {"splitByChar", 2, 3, split_by_string, "splitByChar(',', s[, n]): the pieces, or the first n."},
    {"splitByString", 2, 3, split_by_string, "The same by any text. '' gives the bytes."},
    {"substringIndex substring_index", 3, 3, substring_index,
     "substringIndex(s, '.', n): all before the nth separator, or after the -nth from the end."},
    {"splitByWhitespace", 1, 1, split_into_words<is_not_blank>, "The pieces between blanks."},
    {"alphaTokens splitByAlpha", 1, 1, split_into_words<is_letter>, "The runs of ASCII letters."},
    {"tokens", 1, 1, split_into_words<is_in_token>, "The words, as hasToken sees them."},
    {"initcap", 1, 1, capitalise_words,
     "Each word with a capital, and its other ASCII letters small."},
    {"arrayStringConcat", 1, 2, join_texts, "arrayStringConcat(a[, separator]), without NULL."},
    {"concatWithSeparator concat_ws", 2, kAnyNumber, concat_with_separator,
     "concatWithSeparator(separator, a, b, ...)"},
});

}  // namespace

FunctionFamily text_search_functions() {
  return {"Finding, replacing and splitting", kDefinitions};
}

}  // namespace tallystick
