#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/source.h"

namespace tallystick {

/// Lines up the columns of many files by name. A name with no exact match takes one that differs
/// only in letter case.
class ColumnMatcher {
 public:
  static constexpr std::size_t kAbsent = SIZE_MAX;

  /// With a structure, the table has just its columns. Without, it has those of every file.
  explicit ColumnMatcher(const std::optional<Schema>& structure);

  /// For each column of the table so far, its position among a file's `names`, or kAbsent.
  /// Of two equal names the second becomes `name_2`, and an empty one is named as `c3` is.
  [[nodiscard]] std::vector<std::size_t> add_file(std::span<const std::string> names);
  [[nodiscard]] std::span<const std::string> names() const { return names_; }

 private:
  void add_column(const std::string& name);

  bool is_closed_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::size_t> by_name_;
  std::unordered_map<std::string, std::size_t> by_lower_name_;
};

/// The refusal of a declared column that the file at `path`, which has `names`, lacks.
[[nodiscard]] Error missing_column(const std::string& column, const std::string& path,
                                   std::span<const std::string> names);

}  // namespace tallystick
