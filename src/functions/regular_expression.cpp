#include "functions/regular_expression.h"

#include <atomic>

#include "base/error.h"
#include "base/text.h"
#include "functions/find_text.h"

namespace tallystick {

namespace {

using Text = std::string_view;

bool is_plain(char c) {
  return c >= ' ' && c <= '~' && Text("\\^$.|?*+()[]{}").find(c) == Text::npos;
}

/// Takes one character, class or escape off a valid pattern. Gives the character that it is, or 0.
char take_atom(Text& rest) {
  const auto take = [&](std::size_t count, char meaning) {
    rest.remove_prefix(std::min(count, rest.size()));
    return meaning;
  };
  if (rest[0] == '\\') return take(2, is_letter(rest[1]) ? '\0' : rest[1]);
  if (rest[0] != '[') return take(1, is_plain(rest[0]) ? rest[0] : '\0');
  const std::size_t end = rest.find(']', rest[1] == '^' ? 3 : 2);
  return take(end + 1, end == 2 && rest[1] != '^' ? rest[1] : '\0');
}

/// The longest run of plain characters outside groups, in a pattern that is simple enough to tell.
std::string required_text(Text rest) {
  for (std::size_t at = 0; (at = rest.find('\\', at)) != Text::npos; at += 2) {
    if (at + 1 == rest.size() || Text(".dDwWsSbB/-()?*+$^").find(rest[at + 1]) == Text::npos)
      return {};
  }
  if (rest.find('|') != Text::npos || rest.find("(?") != Text::npos ||
      rest.find("[:") != Text::npos)
    return {};
  std::string longest;
  std::string run;
  for (int depth = 0; !rest.empty();) {
    depth += rest[0] == '(' ? 1 : (rest[0] == ')' ? -1 : 0);
    if (rest[0] == '{') {
      rest.remove_prefix(std::min(rest.find_first_not_of("0123456789,", 1), rest.size()));
      run.clear();
      continue;
    }
    const char c = take_atom(rest);
    const bool is_optional = !rest.empty() && Text("?*{").find(rest[0]) != Text::npos;
    c != 0 && depth == 0 && !is_optional ? void(run += c) : run.clear();
    if (run.size() > longest.size()) longest = run;
  }
  return longest;
}

}  // namespace

RegularExpression::RegularExpression(std::string pattern, bool ignores_case)
    : pattern_(std::move(pattern)), ignores_case_(ignores_case) {
  if (!compiled().ok())
    fail(ErrorCode::kBadRegularExpression, "The pattern {} is not valid: {}.", excerpt(pattern_),
         printable(compiled().error()));
  if (!ignores_case) required_ = required_text(pattern_);
}

const RE2& RegularExpression::compiled() const {
  static std::atomic<std::size_t> threads = 0;
  thread_local const std::size_t kThread = threads++;
  Copy& copy = copies_[kThread % copies_.size()];
  std::call_once(copy.made, [&] {
    RE2::Options options;
    options.set_log_errors(false);
    options.set_dot_nl(true);
    options.set_case_sensitive(!ignores_case_);
    copy.compiled = std::make_unique<RE2>(pattern_, options);
  });
  return *copy.compiled;
}

bool RegularExpression::may_match(Text text) const {
  return find_text(text, required_) != Text::npos;
}

}  // namespace tallystick
