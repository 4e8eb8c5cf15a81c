#include <re2/re2.h>

#include <array>
#include <cstring>

#include "base/text.h"
#include "functions/library.h"
#include "functions/like.h"
#include "functions/regular_expression.h"
#include "functions/row_function.h"

namespace tallystick {
namespace {

using Text = std::string_view;
std::shared_ptr<const RegularExpression> compile(const Call& call, std::size_t i) {
  return std::make_shared<const RegularExpression>(call.constant_string(i));
}

ExpressionPtr match(Call& call) {
  require_kinds(call, "s");
  Kernel kernel = unary_kernel<std::uint8_t, Text>(
      [pattern = compile(call, 1), is_plain = !call.settings.use_simd_decoding](Text text) {
        return (is_plain || pattern->may_match(text)) &&
               RE2::PartialMatch(text, pattern->compiled());
      });
  return call.computed_by(TypeId::kUInt8, {.kernel = std::move(kernel), .argument_count = 1});
}

ExpressionPtr match_any(Call& call) {
  require_kinds(call, "sa");
  call.require(1, call.arguments[1]->is_literal(), "a constant array");
  const auto count = std::get<std::uint64_t>(call.other("length", {call.arguments[1]})->value);
  call.require(1, count > 0, "an array of patterns");
  std::string alternatives;
  for (std::uint64_t position = 1; position <= count; ++position) {
    const Call one{call.name,
                   {call.arguments[0],
                    call.other("arrayElement", {call.arguments[1], make_literal(position)})},
                   call.settings};
    alternatives += (position > 1 ? "|(?:" : "(?:") + compile(one, 1)->compiled().pattern() + ')';
  }
  return call.other("match", {call.arguments[0], make_literal(alternatives)});
}

template <bool kIgnoresCase, bool kWanted>
ExpressionPtr like(Call& call) {
  require_kinds(call, "s");
  return call.computed_by(
      TypeId::kUInt8,
      {.kernel = like_kernel(call.constant_string(1), kIgnoresCase, kWanted, call.settings),
       .argument_count = 1});
}

/// The whole match, and then its groups.
using Groups = std::span<const Text>;

/// Calls `visit` for each match, while that returns true. Matches do not overlap.
template <typename Visit>
void for_each_match(const RE2& pattern, Text text, Visit visit) {
  thread_local std::vector<Text> groups;
  groups.resize(pattern.NumberOfCapturingGroups() + 1);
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
  return by_rows(call, result, [compute, pattern = compile(call, place)](Row& row) {
    compute(pattern->compiled(), row);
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

ExpressionPtr extract_group(Call& call) {
  require_kinds(call, "ssi");
  const auto pattern = compile(call, 1);
  const int count = pattern->compiled().NumberOfCapturingGroups();
  const std::int64_t group = call.size() > 2 ? call.constant_integer(2) : std::min(count, 1);
  if (group < 0 || group > count)
    fail(ErrorCode::kBadArguments, "The pattern {} has no group {}.",
         excerpt(call.constant_string(1)), group);
  return by_rows(call, TypeId::kString, [pattern, group](Row& row) {
    Text found;
    for_each_match(pattern->compiled(), row.text(0), [&](Groups groups) {
      found = groups[group];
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

ExpressionPtr extract_all_groups(Call& call) {
  return with_pattern(call, 1, DataType::array(DataType::array(TypeId::kString)),
                      [](const RE2& pattern, Row& row) {
                        for_each_match(pattern, row.text(0), [&](Groups groups) {
                          if (groups[0].begin() == row.text(0).end()) return false;
                          row.bytes += kOneMore;
                          for (const Text group : groups.subspan(1)) row.add_text(group);
                          row.bytes += kNoMore;
                          return true;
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
  if (!compile(call, 1)->compiled().CheckRewriteString(call.constant_string(2), &complaint))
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
    {"like", 2, 2, like<false, true>,
     "s LIKE 'pattern', where % is any text and _ one character. Patterns are constants."},
    {"notLike", 2, 2, like<false, false>, "s NOT LIKE 'pattern'."},
    {"ilike", 2, 2, like<true, true>, "s ILIKE 'pattern': LIKE in any letter case."},
    {"notILike", 2, 2, like<true, false>, "s NOT ILIKE 'pattern'."},
    {"match", 2, 2, match, "Whether an RE2 expression matches anywhere in s."},
    {"multiMatchAny", 2, 2, match_any, "Whether any in an array does."},
    {"extract", 2, 2, extract, "The first match, or its first group if it has one."},
    {"extractAll", 2, 2, extract_all, "The same of all matches."},
    {"extractGroups", 2, 2, extract_groups, "The groups of the first match."},
    {"extractAllGroupsVertical extractAllGroups", 2, 2, extract_all_groups, "Those of each match."},
    {"regexpExtract regexp_extract", 2, 3, extract_group,
     "regexpExtract(s, pattern[, n]): group n, or 1, of the first match."},
    {"countMatches", 2, 2, count_matches, "The number of matches that are not empty."},
    {"splitByRegexp", 2, 2, split, "splitByRegexp(pattern, s): the pieces between them."},
    {"replaceRegexpOne", 3, 3, replace<false>,
     "replaceRegexpOne(s, pattern, replacement), where \\1 is a group."},
    {"replaceRegexpAll regexp_replace", 3, 3, replace<true>, "The same for all matches."},
});

}  // namespace

FunctionFamily pattern_functions() { return {"Patterns", kDefinitions}; }

}  // namespace tallystick
