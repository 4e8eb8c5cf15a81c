#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tallystick {

struct Completion {
  std::size_t typed = 0;  ///< The bytes at the end of the line that it would replace.
  std::vector<std::string> choices;
  std::string common;  ///< What all of them start with.
};

/// Of the word that `line` ends with, among keywords and `names`, in any letter case. Within
/// quotes, of a path.
[[nodiscard]] Completion complete(std::string_view line, const std::set<std::string>& names);

/// Adds the words of a script that has run, which may be columns of a file.
void add_words(std::string_view script, std::set<std::string>& names);

}  // namespace tallystick
