#include "cli/completion.h"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "base/text.h"

namespace tallystick {

namespace {

constexpr std::string_view kKeywords =
    "ANALYZE ARRAY BETWEEN COLUMNS CREATE CROSS DATABASES DEFAULT DESCRIBE DISTINCT DROP ENGINE "
    "EXCEPT EXISTS EXPLAIN FILL FORMAT FROM FULL FUNCTION FUNCTIONS GROUP HAVING INFILE INNER "
    "INSERT INTERSECT INTERVAL INTO JOIN LEFT LIKE LIMIT NULL OFFSET ORDER OUTFILE OVER PARTITION "
    "PREWHERE QUALIFY RIGHT ROLLUP SELECT SETTINGS SHOW SYNTAX TABLE TABLES TEMPORARY TOTALS "
    "TRUNCATE UNION USING VALUES VIEW WHERE WINDOW WITH";

bool is_in_word(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

std::vector<std::string> paths_from(std::string_view start) {
  const std::string folder(start.substr(0, start.rfind('/') + 1));
  std::vector<std::string> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder.empty() ? "." : folder, error), end;
       entry != end; entry.increment(error)) {
    const std::string path =
        folder + entry->path().filename().string() + (entry->is_directory(error) ? "/" : "");
    if (path.starts_with(start) && path.find_first_of("'\\") == std::string::npos &&
        printable(path) == path)
      paths.push_back(path);
  }
  std::ranges::sort(paths);
  return paths;
}

std::vector<std::string> words_from(std::string_view start, const std::set<std::string>& names) {
  std::vector<std::string> words;
  std::set<std::string> taken;
  const auto consider = [&](const std::string& word) {
    if (!start.empty() && equal_ignoring_case(word.substr(0, start.size()), start) &&
        taken.insert(to_lower(word)).second)
      words.push_back(word);
  };
  for (const auto keyword : kKeywords | std::views::split(' '))
    consider({keyword.begin(), keyword.end()});
  for (const std::string& name : names) consider(as_name(name));
  return words;
}

}  // namespace

Completion complete(std::string_view line, const std::set<std::string>& names) {
  const bool is_path = std::ranges::count(line, '\'') % 2 == 1;
  Completion completion;
  completion.typed = std::find_if(line.rbegin(), line.rend(),
                                  [&](char c) { return is_path ? c == '\'' : !is_in_word(c); }) -
                     line.rbegin();
  const std::string_view start = line.substr(line.size() - completion.typed);
  completion.choices = is_path ? paths_from(start) : words_from(start, names);
  if (completion.choices.empty()) return completion;
  std::string& common = completion.common = completion.choices[0];
  for (const std::string& choice : completion.choices)
    common.erase(std::ranges::mismatch(
                     common, choice,
                     [&](char a, char b) { return is_path ? a == b : to_lower(a) == to_lower(b); })
                     .in1,
                 common.end());
  while (!starts_character(completion.choices[0][common.size()])) common.pop_back();
  return completion;
}

void add_words(std::string_view script, std::set<std::string>& names) {
  for (const auto* end = script.begin(); end != script.end();) {
    const auto* first = std::find_if(end, script.end(), is_in_word);
    end = std::find_if_not(first, script.end(), is_in_word);
    if (first != end && !is_digit(*first)) names.emplace(first, end);
  }
}

}  // namespace tallystick
