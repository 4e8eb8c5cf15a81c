#include <re2/re2.h>

#include <array>
#include <cstring>

#include "base/text.h"
#include "functions/library.h"
#include "functions/row_function.h"

namespace tallystick {
namespace {

using Text = std::string_view;
using Matcher = std::function<bool(Text)>;

std::shared_ptr<const RE2> compile(const std::string& pattern, bool ignore_case = false) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_dot_nl(true);
  options.set_case_sensitive(!ignore_case);
  auto compiled = std::make_shared<const RE2>(pattern, options);
  if (!compiled->ok()) {
    fail(ErrorCode::kBadRegularExpression, "The pattern {} is not valid: {}.", excerpt(pattern),
         printable(compiled->error()));
  }
  return compiled;
}

Matcher regular_expression(const std::string& pattern, bool ignore_case) {
  return [compiled = compile(pattern, ignore_case)](Text text) {
    return RE2::PartialMatch(text, *compiled);
  };
}

/// The pieces of a LIKE pattern between its % signs. A piece holds where its _ signs are.
struct Piece {
  std::string text;
  std::vector<bool> is_any;

  /// Where a match that starts at `at` ends, or npos.
  [[nodiscard]] std::size_t match_at(Text subject, std::size_t at) const {
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (at == subject.size() || (!is_any[i] && subject[at] != text[i])) return Text::npos;
      for (++at; is_any[i] && at < subject.size() && !starts_character(subject[at]);) ++at;
    }
    return at;
  }
};

std::vector<Piece> split_like(const std::string& pattern) {
  std::vector<Piece> pieces(1);
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char c = pattern[i];
    if (c == '%') {
      pieces.emplace_back();
      continue;
    }
    if (c == '\\' && i + 1 == pattern.size()) {
      fail(ErrorCode::kBadArguments, "The pattern {} ends with a backslash.", excerpt(pattern));
    }
    if (c == '\\' && Text("%_\\").find(pattern[i + 1]) != Text::npos) ++i;
    pieces.back().text += pattern[i];
    pieces.back().is_any.push_back(c == '_');
  }
  return pieces;
}

/// Takes each middle piece at its first place, which leaves the most room for the rest.
bool matches_like(const std::vector<Piece>& pieces, bool has_any, Text subject) {
  std::size_t at = pieces.front().match_at(subject, 0);
  if (pieces.size() == 1 || at == Text::npos) return at == subject.size();
  for (const Piece& piece : std::span(pieces).subspan(1)) {
    const bool is_last = &piece == &pieces.back();
    if (!has_any) {
      if (is_last) return subject.substr(at).ends_with(piece.text);
      at = subject.find(piece.text, at);
      if (at == Text::npos) return false;
      at += piece.text.size();
      continue;
    }
    for (;; ++at) {
      const bool may_start = at == subject.size() || starts_character(subject[at]);
      const std::size_t end = may_start ? piece.match_at(subject, at) : Text::npos;
      if (is_last ? end == subject.size() : end != Text::npos) {
        at = end;
        break;
      }
      if (at == subject.size()) return false;
    }
  }
  return true;
}

Matcher like_matcher(const std::string& pattern, bool ignore_case) {
  const std::vector<Piece> pieces = split_like(pattern);
  bool has_any = false;
  std::string expression = "^";
  for (const Piece& piece : pieces) {
    if (&piece != pieces.data()) expression += ".*";
    for (std::size_t i = 0; i < piece.text.size(); ++i) {
      expression += piece.is_any[i] ? "." : RE2::QuoteMeta(Text(&piece.text[i], 1));
      has_any = has_any || piece.is_any[i];
    }
  }
  if (ignore_case) return regular_expression(expression + "$", true);
  return [=](Text subject) { return matches_like(pieces, has_any, subject); };
}

template <Matcher (*kCompile)(const std::string&, bool), bool kIgnoreCase, bool kWanted>
ExpressionPtr search(Call& call) {
  require_kinds(call, "s");
  Kernel kernel =
      unary_kernel<std::uint8_t, Text>([matches = kCompile(call.constant_string(1), kIgnoreCase)](
                                           Text text) { return matches(text) == kWanted; });
  return call.computed_by(TypeId::kUInt8, {.kernel = std::move(kernel), .argument_count = 1});
}

/// The whole match, and then its groups.
using Groups = std::span<const Text>;

/// Calls `visit` for each match, while that returns true. Matches do not overlap.
template <typename Visit>
void for_each_match(const RE2& pattern, Text text, Visit visit) {
  std::vector<Text> groups(pattern.NumberOfCapturingGroups() + 1);
  for (std::size_t at = 0;
       at <= text.size() && pattern.Match(text, at, text.size(), RE2::UNANCHORED, groups.data(),
                                          static_cast<int>(groups.size()));) {
    if (!visit(Groups(groups))) return;
    at = groups[0].end() - text.begin() + (groups[0].empty() ? 1 : 0);
  }
}

/// Ends a definition whose arguments are strings, with the pattern at `place`.
template <typename Compute>
ExpressionPtr with_pattern(Call& call, std::size_t place, const DataType& result, Compute compute) {
  require_kinds(call, "s");
  return by_rows(call, result, [compute, pattern = compile(call.constant_string(place))](Row& row) {
    compute(*pattern, row);
  });
}

Text first_group(Groups groups) { return groups[groups.size() > 1 ? 1 : 0]; }

ExpressionPtr extract(Call& call) {
  return with_pattern(call, 1, TypeId::kString, [](const RE2& pattern, Row& row) {
    Text found;
    for_each_match(pattern, row.text(0), [&](Groups groups) {
      found = first_group(groups);
      return false;
    });
    row.give(found);
  });
}

ExpressionPtr extract_all(Call& call) {
  return with_pattern(call, 1, DataType::array(TypeId::kString), [](const RE2& pattern, Row& row) {
    for_each_match(pattern, row.text(0), [&](Groups groups) {
      if (!groups[0].empty()) row.add_text(first_group(groups));
      return !groups[0].empty();
    });
    row.give_array();
  });
}

ExpressionPtr extract_groups(Call& call) {
  return with_pattern(call, 1, DataType::array(TypeId::kString), [](const RE2& pattern, Row& row) {
    for_each_match(pattern, row.text(0), [&](Groups groups) {
      for (const Text group : groups.subspan(1)) row.add_text(group);
      return false;
    });
    row.give_array();
  });
}

ExpressionPtr count_matches(Call& call) {
  return with_pattern(call, 1, TypeId::kUInt64, [](const RE2& pattern, Row& row) {
    std::uint64_t count = 0;
    for_each_match(pattern, row.text(0), [&](Groups groups) {
      count += groups[0].empty() ? 0 : 1;
      return true;
    });
    row.give(count);
  });
}

ExpressionPtr split(Call& call) {
  if (call.constant_string(0).empty()) return call.other("splitByString", call.arguments);
  return with_pattern(call, 0, DataType::array(TypeId::kString), [](const RE2& pattern, Row& row) {
    const char* start = row.text(1).begin();
    for_each_match(pattern, row.text(1), [&](Groups groups) {
      if (!groups[0].empty())
        row.add_text({std::exchange(start, groups[0].end()), groups[0].begin()});
      return true;
    });
    row.add_text({start, row.text(1).end()});
    row.give_array();
  });
}

template <bool kReplacesAll>
ExpressionPtr replace(Call& call) {
  if (call.constant_string(1).empty()) return call.other("replaceAll", call.arguments);
  std::string complaint;
  if (!compile(call.constant_string(1))->CheckRewriteString(call.constant_string(2), &complaint))
    fail(ErrorCode::kBadArguments, "The replacement is not valid: {}", printable(complaint));
  return with_pattern(call, 1, TypeId::kString, [](const RE2& pattern, Row& row) {
    const char* start = row.text(0).begin();
    std::string replacement;
    for_each_match(pattern, row.text(0), [&](Groups groups) {
      replacement.clear();
      pattern.Rewrite(&replacement, row.text(2), groups.data(), static_cast<int>(groups.size()));
      row.bytes.append(std::exchange(start, groups[0].end()), groups[0].begin()) += replacement;
      return kReplacesAll;
    });
    row.bytes.append(start, row.text(0).end());
    row.give_bytes();
  });
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"like", 2, 2, search<like_matcher, false, true>,
     "s LIKE 'pattern', where % is any text and _ one character. Patterns are constants."},
    {"notLike", 2, 2, search<like_matcher, false, false>, "s NOT LIKE 'pattern'."},
    {"ilike", 2, 2, search<like_matcher, true, true>,
     "s ILIKE 'pattern': LIKE in any letter case."},
    {"notILike", 2, 2, search<like_matcher, true, false>, "s NOT ILIKE 'pattern'."},
    {"match", 2, 2, search<regular_expression, false, true>,
     "Whether an RE2 expression matches anywhere in s."},
    {"extract", 2, 2, extract, "The first match, or its first group if it has one."},
    {"extractAll", 2, 2, extract_all, "The same of all matches."},
    {"extractGroups", 2, 2, extract_groups, "The groups of the first match."},
    {"countMatches", 2, 2, count_matches, "The number of matches that are not empty."},
    {"splitByRegexp", 2, 2, split, "splitByRegexp(pattern, s): the pieces between them."},
    {"replaceRegexpOne", 3, 3, replace<false>,
     "replaceRegexpOne(s, pattern, replacement), where \\1 is a group."},
    {"replaceRegexpAll regexp_replace", 3, 3, replace<true>, "The same for all matches."},
});

}  // namespace

FunctionFamily pattern_functions() { return {"Patterns", kDefinitions}; }

}  // namespace tallystick
