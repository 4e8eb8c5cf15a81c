#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "plan/binder.h"

namespace tallystick {

/// The columns that a FROM clause offers. A source is asked only for those that are used.
class Scope {
 public:
  struct Entry {
    SourceColumn about;
    ExpressionPtr column;  ///< Of a source, null until it is used.
  };

  /// Over a source.
  Scope(std::shared_ptr<Source> source, std::string name, BindContext& context);
  /// Over a subquery.
  Scope(Plan plan, std::vector<Entry> entries, BindContext& context);

  [[nodiscard]] std::span<const Entry> entries() const { return entries_; }
  /// By its exact name, or else as the only one that differs in letter case or outer blanks.
  [[nodiscard]] std::optional<std::size_t> find(const std::string& name, bool exactly) const;
  /// Settles the types of these entries and gives them their columns.
  void use(std::span<const std::size_t> entries);
  /// Uses and returns the entries of `*`.
  [[nodiscard]] std::vector<std::size_t> use_all();

  /// Call it last.
  [[nodiscard]] Plan take_plan() { return std::move(plan_); }

  std::string alias;

 private:
  void index_names();

  BindContext& context_;
  Plan plan_;
  std::vector<Entry> entries_;
  std::unordered_map<std::string, std::size_t> by_name_;
  std::unordered_multimap<std::string, std::size_t> by_loose_name_;
};

}  // namespace tallystick
