#include "io/glob.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/query_context.h"
#include "base/text.h"

namespace tallystick {
namespace {

constexpr std::size_t kMostAlternatives = 1'000'000;
constexpr std::size_t kMostAlternativeBytes = 256 << 20;
constexpr std::size_t kLongestPattern = 65536;
constexpr auto kNowhere = std::string_view::npos;

bool has_wildcard(std::string_view text) { return text.find_first_of("*?") != kNowhere; }

void limit_alternatives(std::size_t count, std::size_t longest) {
  if (count > kMostAlternatives || count * longest > kMostAlternativeBytes) {
    fail(ErrorCode::kBadArguments,
         "The braces of a path may stand for at most {} names, of {} in all.", kMostAlternatives,
         readable_size(kMostAlternativeBytes));
  }
}

std::optional<std::vector<std::string>> expand_range(std::string_view text) {
  const std::size_t dots = text.find("..");
  if (dots == kNowhere) return std::nullopt;
  const std::array ends = {text.substr(0, dots), text.substr(dots + 2)};
  std::array<std::uint32_t, 2> bounds{};
  std::size_t width = 0;
  for (std::size_t i = 0; i < 2; ++i) {
    const auto [end, error] = std::from_chars(ends[i].begin(), ends[i].end(), bounds[i]);
    if (error != std::errc() || end != ends[i].end()) return std::nullopt;
    if (ends[i].size() > 1 && ends[i][0] == '0') width = std::max(width, ends[i].size());
  }
  std::ranges::sort(bounds);
  limit_alternatives(std::size_t{bounds[1]} - bounds[0] + 1, width);
  std::vector<std::string> numbers;
  for (std::uint64_t n = bounds[0]; n <= bounds[1]; ++n) {
    numbers.push_back(fmt::format("{:0{}}", n, width));
  }
  return numbers;
}

struct Alternatives {
  std::vector<std::string> patterns = {""};
  bool has_range = false;
};

Alternatives expand_braces(std::string_view rest) {
  Alternatives result;
  std::size_t longest = 0;
  while (!rest.empty()) {
    check_cancelled();
    const std::size_t close = rest.find('}', rest.find('{'));
    const std::size_t open = close == kNowhere ? rest.size() : rest.rfind('{', close);
    std::vector<std::string> choices;
    if (close == kNowhere) {
      choices.emplace_back();
    } else if (auto numbers = expand_range(rest.substr(open + 1, close - open - 1))) {
      choices = std::move(*numbers);
      result.has_range = true;
    } else {
      for (const auto choice : rest.substr(open + 1, close - open - 1) | std::views::split(',')) {
        choices.emplace_back(choice.begin(), choice.end());
      }
    }
    std::size_t longest_choice = 0;
    for (const std::string& choice : choices)
      longest_choice = std::max(longest_choice, choice.size());
    longest += open + longest_choice;
    limit_alternatives(result.patterns.size() * choices.size(), longest);
    std::vector<std::string> longer;
    for (const std::string& start : result.patterns) {
      for (const std::string& choice : choices) {
        longer.push_back(fmt::format("{}{}{}", start, rest.substr(0, open), choice));
      }
    }
    result.patterns = std::move(longer);
    rest = close == kNowhere ? std::string_view() : rest.substr(close + 1);
  }
  return result;
}

bool matches(std::string_view pattern, std::string_view name) {
  if (name.starts_with('.') && !pattern.starts_with('.')) return false;
  std::size_t at = 0;
  std::size_t after_star = kNowhere;
  std::size_t star_end = 0;
  for (std::size_t i = 0; i < name.size();) {
    if (at < pattern.size() && pattern[at] == '*') {
      after_star = ++at;
      star_end = i;
    } else if (at < pattern.size() && pattern[at] == '?') {
      ++at;
      for (++i; i < name.size() && !starts_character(name[i]);) ++i;
    } else if (at < pattern.size() && pattern[at] == name[i]) {
      ++at;
      ++i;
    } else if (after_star != kNowhere) {
      at = after_star;
      i = ++star_end;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', at) == kNowhere;
}

class Walker {
 public:
  explicit Walker(FileSystem& files) : files_(files) {}

  /// `folder` is empty or ends with a slash.
  void walk(std::string folder, std::string_view pattern, std::set<std::string>& found) {
    check_cancelled();
    if (!has_wildcard(pattern)) {
      folder += pattern;
      if (files_.exists(folder)) found.insert(folder);
      return;
    }
    const std::size_t fixed = pattern.rfind('/', pattern.find_first_of("*?")) + 1;
    folder += pattern.substr(0, fixed);
    pattern.remove_prefix(fixed);
    while (pattern.starts_with("**/**/")) pattern.remove_prefix(3);
    const std::size_t slash = pattern.find('/');
    const std::string_view name = pattern.substr(0, slash);
    const bool is_deep = name.starts_with("**");
    const bool is_any_folders = name == "**" && slash != kNowhere;
    if (is_any_folders) walk(folder, pattern.substr(slash + 1), found);
    for (const FolderEntry& entry : list(folder, name.substr(0, name.find_first_of("*?")))) {
      const std::string path = folder + entry.name;
      // Links are not followed to any depth, since they can form a loop.
      if (is_deep && entry.is_folder && !entry.is_link && !entry.name.starts_with('.')) {
        walk(path + '/', pattern, found);
      }
      if (is_any_folders || !matches(name, entry.name)) continue;
      if (slash == kNowhere && !entry.is_folder) found.insert(path);
      if (slash != kNowhere && entry.is_folder) walk(path + '/', pattern.substr(slash + 1), found);
    }
  }

  /// It has all the names with that start, and perhaps others.
  const std::vector<FolderEntry>& list(const std::string& folder, std::string_view start) {
    if (!files_.is_remote()) start = {};
    const std::string prefix = folder + std::string(start);
    const auto known = listings_.find(prefix);
    return known != listings_.end() ? known->second
                                    : listings_[prefix] = files_.list_starting(folder, start);
  }

 private:
  FileSystem& files_;
  std::map<std::string, std::vector<FolderEntry>> listings_;
};

}  // namespace

bool is_glob(const std::string& path) { return path.find_first_of("*?{") != kNowhere; }

std::vector<std::string> expand_glob(FileSystem& files, const std::string& pattern) {
  if (pattern.size() > kLongestPattern) {
    fail(ErrorCode::kBadArguments, "A path may have at most {} bytes.", kLongestPattern);
  }
  if (!is_glob(pattern) || (!files.is_remote() && files.exists(pattern))) return {pattern};
  const Alternatives alternatives = expand_braces(pattern);
  std::set<std::string> found;
  Walker walker(files);
  if (alternatives.has_range && files.is_remote() && !has_wildcard(pattern)) {
    // One listing then tells which of them exist.
    const std::string start = pattern.substr(0, pattern.find('{'));
    const std::size_t name = start.rfind('/') + 1;
    if (pattern.find('/', name) == kNowhere) walker.list(start.substr(0, name), start.substr(name));
  }
  for (const std::string& alternative : alternatives.patterns) {
    if (!alternatives.has_range && !has_wildcard(alternative)) {
      found.insert(alternative);
    } else {
      walker.walk("", alternative, found);
    }
  }
  if (found.empty()) fail(ErrorCode::kFileDoesNotExist, "No file matches {}.", printable(pattern));
  return {found.begin(), found.end()};
}

}  // namespace tallystick
