#pragma once

#include <span>

#include "aggregates/aggregate.h"
#include "base/key_table.h"

namespace tallystick {

/// The distinct values of each group, as bytes. All groups share one hash table, so that a small
/// group costs no table of its own. Entries are numbered in order of first appearance.
class GroupedValues {
 public:
  void resize(std::size_t group_count) { groups_.resize(group_count, {}); }

  /// The entry of each value within its group. They hold until the next call.
  std::span<const std::uint32_t> number(std::span<const std::string_view> values,
                                        std::span<const GroupId> groups);
  std::uint32_t number(std::string_view value, GroupId group) {
    return number({&value, 1}, {&group, 1})[0];
  }

  [[nodiscard]] std::size_t size() const { return earlier_.size(); }
  [[nodiscard]] std::size_t group_count() const { return groups_.size(); }
  [[nodiscard]] std::size_t size_of(std::size_t group) const { return groups_[group].size; }
  /// In rising order.
  [[nodiscard]] BudgetVector<std::uint32_t> entries_of(std::size_t group) const;
  /// Holds until a value is added.
  [[nodiscard]] std::string_view value(std::uint32_t entry) const {
    return table_.text(entry).substr(sizeof(GroupId));
  }

 private:
  struct Group {
    std::uint32_t latest = 0;
    std::uint32_t size = 0;
  };

  StringTable table_;
  Buffer<Group> groups_;
  Buffer<std::uint32_t> earlier_;  ///< Of each entry, the one before it in its group.
  Arena room_;
  Buffer<std::string_view> keys_;
  Buffer<std::uint32_t> numbers_;
};

}  // namespace tallystick
