#include "aggregates/grouped_values.h"

namespace tallystick {

std::span<const std::uint32_t> GroupedValues::number(std::span<const std::string_view> values,
                                                     std::span<const GroupId> groups) {
  room_.clear();
  keys_.resize(values.size());
  numbers_.resize(values.size());
  for (std::size_t row = 0; row < values.size(); ++row) {
    const std::size_t size = sizeof(GroupId) + values[row].size();
    char* key = room_.allocate(size);
    std::memcpy(key, &groups[row], sizeof(GroupId));
    copy_short(values[row], key + sizeof(GroupId));
    keys_[row] = {key, size};
  }
  table_.number(keys_, numbers_.data());
  for (std::size_t row = 0; size() < table_.size(); ++row) {
    if (numbers_[row] != size()) continue;
    Group& group = groups_[groups[row]];
    earlier_.push_back(std::exchange(group.latest, numbers_[row]));
    ++group.size;
  }
  return numbers_;
}

BudgetVector<std::uint32_t> GroupedValues::entries_of(std::size_t group) const {
  BudgetVector<std::uint32_t> entries(groups_[group].size);
  std::uint32_t entry = groups_[group].latest;
  for (std::size_t i = entries.size(); i-- > 0; entry = earlier_[entry]) entries[i] = entry;
  return entries;
}

}  // namespace tallystick
