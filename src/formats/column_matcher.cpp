#include "formats/column_matcher.h"

#include <fmt/format.h>

#include <unordered_set>

#include "base/text.h"

namespace tallystick {
namespace {

std::vector<std::string> made_unique(std::span<const std::string> names) {
  const std::unordered_set<std::string> given(names.begin(), names.end());
  std::unordered_map<std::string, std::size_t> uses;
  std::vector<std::string> unique;
  for (const std::string& name : names) {
    const std::string base = name.empty() ? fmt::format("c{}", unique.size() + 1) : name;
    std::string chosen;
    do {
      const std::size_t use = ++uses[base];
      chosen = use == 1 ? base : fmt::format("{}_{}", base, use);
    } while (chosen != name && given.contains(chosen));
    unique.push_back(std::move(chosen));
  }
  return unique;
}

}  // namespace

ColumnMatcher::ColumnMatcher(const std::optional<Schema>& structure)
    : is_closed_(structure.has_value()) {
  for (const Field& field : structure.value_or(Schema())) add_column(field.name);
}

void ColumnMatcher::add_column(const std::string& name) {
  by_name_.emplace(name, names_.size());
  by_lower_name_.emplace(to_lower(name), names_.size());
  names_.push_back(name);
}

std::vector<std::size_t> ColumnMatcher::add_file(std::span<const std::string> names) {
  const std::vector<std::string> unique = made_unique(names);
  std::vector<std::size_t> positions(names_.size(), kAbsent);
  std::vector<std::size_t> unmatched;
  for (std::size_t i = 0; i < unique.size(); ++i) {
    if (const auto found = by_name_.find(unique[i]); found != by_name_.end()) {
      positions[found->second] = i;
    } else {
      unmatched.push_back(i);
    }
  }
  for (const std::size_t i : unmatched) {
    const auto found = by_lower_name_.find(to_lower(unique[i]));
    if (found != by_lower_name_.end() && positions[found->second] == kAbsent) {
      positions[found->second] = i;
    } else if (!is_closed_) {
      add_column(unique[i]);
      positions.push_back(i);
    }
  }
  return positions;
}

Error missing_column(const std::string& column, const std::string& path,
                     std::span<const std::string> names) {
  const std::vector<std::string_view> candidates(names.begin(), names.end());
  return {ErrorCode::kUnknownIdentifier,
          fmt::format("{} has no column {}, which the structure names.{}", printable(path),
                      excerpt(column), suggestion(column, candidates))};
}

}  // namespace tallystick
