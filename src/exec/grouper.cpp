#include "exec/grouper.h"

#include <algorithm>

#include <cstring>
#include "exec/slot_kernels.h"
#include "exec/small_number_index.h"

namespace tallystick {
namespace {

constexpr GroupId kNoGroup = UINT32_MAX;
/// The array is cleared for each new dictionary. That is cheap beside reading one key's entries,
/// but the product of several keys' can be far larger than their rows.
constexpr std::size_t kMostSlotsOfSeveralKeys = NumericSummary::kMostSlots;

bool may_be_small_numbers(std::span<const DataType> types) {
  return types.size() == 1 && types[0].physical() == Physical::kUInt32 && !types[0].nullable;
}

/// Of a flat vector. Strings must also lie at one address.
bool is_constant(const Vector& flat) {
  const auto is_periodic = [&](const void* start, std::size_t width) {
    return std::memcmp(start, static_cast<const char*>(start) + width, (flat.size - 1) * width) ==
           0;
  };
  return is_periodic(flat.values, width_of(flat.physical)) &&
         (flat.nulls == nullptr || is_periodic(flat.nulls, 1));
}

}  // namespace

bool has_one_value(const Vector& key) {
  if (key.is_run) return true;
  if (!key.has_dictionary()) return is_constant(key);
  if (key.physical == Physical::kString) return false;
  if (key.entries().value(key.codes[0]) != key.entries().value(key.codes[key.size - 1]))
    return false;

  const auto [first, last] = least_and_greatest({key.codes, key.size});
  return last - first < key.size && is_constant(key.entries().slice(first, last - first + 1));
}

Grouper::Grouper(std::span<const DataType> key_types, const Settings& settings,
                 std::function<void()> on_new_slots, std::size_t array_bytes)
    : settings_(settings),
      on_new_slots_(std::move(on_new_slots)),

      ranges_(key_types.size()),
      run_keys_(key_types.size()),
      run_codes_(key_types.size()),
      coded_keys_(key_types.size()),
      rooms_(key_types.size()),
      flat_keys_(key_types.size()) {
  slots_.assign(kBatchRows, 0);
  if (!key_types.empty())
    index_ = may_be_small_numbers(key_types) && settings.use_array_grouping && array_bytes > 0
                 ? make_small_number_index(array_bytes)
                 : KeyIndex::make(key_types);
}

Slots Grouper::assign(std::span<const Vector> keys, std::size_t rows) {
  bool is_run = settings_.use_runs && std::ranges::all_of(keys, &Vector::is_run);
  if (keys.empty()) return {{slots_.data(), rows}, 1, is_run};
  constexpr std::size_t kShortestRun = 256;
  if (!is_run && settings_.use_runs && rows >= kShortestRun && find_run(keys)) {
    keys = run_keys_;
    is_run = true;
  }
  if (is_run) methods_ |= bit_of(GroupingMethod::kRuns);
  const auto may_have_codes = [](const Vector& key) {
    return key.has_dictionary() || key.physical < Physical::kFloat32;
  };
  if (settings_.use_array_grouping && std::ranges::all_of(keys, may_have_codes)) {
    for (std::size_t i = 0; i < keys.size(); ++i) coded_keys_[i] = ranges_[i].encode(keys[i]);
    if (fit_array(coded_keys_) || (narrow_dictionaries(keys) && fit_array(coded_keys_))) {
      methods_ |= bit_of(GroupingMethod::kArray);
      return assign_by_array(coded_keys_, rows, is_run);
    }
  }
  methods_ |= bit_of(static_cast<GroupingMethod>(index_->kind()));
  if (!digits_.empty()) on_new_slots_();
  digits_.clear();
  return assign_by_hash(keys, rows, is_run);
}

/// Rows in time order lie in one bucket for many batches, though their codes differ. Fills
/// run_keys_ with vectors in which those do not.
bool Grouper::find_run(std::span<const Vector> keys) {
  if (!std::ranges::all_of(keys, has_one_value)) return false;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    run_keys_[i] = keys[i];
    if (!keys[i].has_dictionary()) continue;
    run_codes_[i].assign(keys[i].size, keys[i].codes[0]);
    run_keys_[i].codes = run_codes_[i].data();
  }
  return true;
}

/// A function of a large dictionary, such as the day of a time, has as many entries but few values.
/// Returns whether it has coded any key by its range instead.
bool Grouper::narrow_dictionaries(std::span<const Vector> keys) {
  constexpr std::size_t kFewEntries = 256;
  bool has_changed = false;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (keys[i].entry_count <= kFewEntries || keys[i].physical >= Physical::kFloat32 ||
        ranges_[i].has_given_up())
      continue;
    coded_keys_[i] = ranges_[i].encode(flatten(keys[i], rooms_[i]));
    has_changed = true;
  }
  return has_changed;
}

/// Lays the array out for these keys, unless they have no dictionaries or too many entries.
bool Grouper::fit_array(std::span<const Vector> keys) {
  if (!std::ranges::all_of(keys, &Vector::has_dictionary)) return false;
  bool is_same = !digits_.empty();
  // The first key is the highest digit, so it can grow without moving any slot.
  for (std::size_t i = 0; is_same && i < keys.size(); ++i) {
    is_same = digits_[i].dictionary_id == keys[i].dictionary_id &&
              (i == 0 || keys[i].entry_count <= digits_[i].capacity);
  }
  std::vector<Digit> digits;
  std::size_t count = keys[0].entry_count;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    std::size_t capacity = is_same ? digits_[i].capacity : keys[i].entry_count;
    if (!is_same) {
      // A dictionary that has outgrown its place is likely to grow further.
      if (!digits_.empty() && digits_[i].dictionary_id == keys[i].dictionary_id) {
        capacity = capacity > digits_[i].capacity ? capacity + capacity / 4 : digits_[i].capacity;
      }
      digits.push_back({keys[i].dictionary_id, capacity});
    }
    if (i == 0) continue;
    count *= capacity;
    if (count > kMostSlotsOfSeveralKeys) return false;
  }
  if (!is_same) {
    on_new_slots_();
    digits_ = std::move(digits);
    group_of_slot_.clear();
    mapped_slots_ = 0;
    first_gap_ = 1;
  }
  group_of_slot_.resize(std::max(count, group_of_slot_.size()), kNoGroup);
  return true;
}

Slots Grouper::assign_by_array(std::span<const Vector> keys, std::size_t rows, bool is_run) {
  const Code* slots = keys[0].codes;
  std::size_t possible_slots = keys[0].entry_count;
  for (std::size_t i = 1; i < keys.size(); ++i) {
    append_digit(slots, digits_[i].capacity, keys[i].codes, rows, slots_.data());
    slots = slots_.data();
    possible_slots *= keys[i].entry_count;
  }
  const std::span<const Code> distinct(slots, is_run ? 1 : rows);
  if (mapped_slots_ < possible_slots && has_new_slots(distinct)) {
    map_new_slots(keys, distinct);
    while (first_gap_ < group_of_slot_.size() && group_of_slot_[first_gap_] != kNoGroup)
      ++first_gap_;
  }
  return {{slots, rows}, group_of_slot_.size(), is_run};
}

/// Writers number entries as they come, so the slots in use mostly have no gap.
bool Grouper::has_new_slots(std::span<const Code> slots) const {
  if (first_gap_ + 1 >= mapped_slots_) {
    const auto [least, greatest] = least_and_greatest(slots);
    if (group_of_slot_[least] == kNoGroup || group_of_slot_[greatest] == kNoGroup) return true;
    if (greatest < first_gap_) return false;
  }
  return greatest_looked_up(group_of_slot_.data(), slots) == kNoGroup;
}

void Grouper::map_new_slots(std::span<const Vector> keys, std::span<const Code> slots) {
  new_rows_.resize(slots.size());
  std::size_t count = 0;
  // In a run, each look at the slot would wait for the store before it.
  std::uint32_t* rows = new_rows_.data();
  std::size_t changes = 0;
  constexpr std::size_t kBlock = 128;
  for (std::size_t first = 0; first < slots.size(); first += kBlock) {
    const std::size_t end = std::min(first + kBlock, slots.size());
    if (first_gap_ + 1 >= mapped_slots_ && !has_new_slots(slots.subspan(first, end - first)))
      continue;
    rows[changes++] = first;
    for (std::size_t row = first + 1; row < end; ++row) {
      rows[changes] = row;
      changes += slots[row] != slots[row - 1] ? 1 : 0;
    }
  }
  for (const std::uint32_t row : std::span(rows, changes)) {
    GroupId& group = group_of_slot_[slots[row]];
    rows[count] = row;
    count += group == kNoGroup ? 1 : 0;
    group = std::min(group, kNoGroup - 1);
  }
  new_codes_.resize(count);
  new_groups_.resize(count);
  for (std::size_t k = 0; k < keys.size(); ++k) {
    for (std::size_t i = 0; i < count; ++i) new_codes_[i] = keys[k].codes[new_rows_[i]];
    rooms_[k].gather(keys[k].entries(), new_codes_);
    flat_keys_[k] = rooms_[k].view();
  }
  index_->number(flat_keys_, new_groups_.data());
  for (std::size_t i = 0; i < count; ++i) group_of_slot_[slots[new_rows_[i]]] = new_groups_[i];
  mapped_slots_ += count;
}

Slots Grouper::assign_by_hash(std::span<const Vector> keys, std::size_t rows, bool is_run) {
  for (std::size_t k = 0; k < keys.size(); ++k)
    flat_keys_[k] = flatten(keys[k].slice(0, is_run ? 1 : rows), rooms_[k]);
  index_->number(flat_keys_, slots_.data());
  if (is_run) std::fill_n(slots_.data(), rows, slots_[0]);
  return {{slots_.data(), rows}, index_->size(), is_run};
}

void Grouper::to_groups(std::span<const Code> slots, GroupId* groups) const {
  if (digits_.empty()) {
    std::memmove(groups, slots.data(), slots.size_bytes());
  } else {
    std::ranges::transform(slots, groups,
                           [map = group_of_slot_.data()](Code slot) { return map[slot]; });
  }
}

void Grouper::read_keys(std::size_t first, std::size_t count, std::span<Column> keys) const {
  if (index_) index_->read(first, count, keys);
}

}  // namespace tallystick
