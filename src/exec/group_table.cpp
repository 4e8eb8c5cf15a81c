#include "exec/group_table.h"

#include <algorithm>

#include "base/query_context.h"
#include "base/text.h"

namespace tallystick {

GroupTable::Summarised::Summarised(GroupTable& table, std::size_t position)
    : column(position),
      summary([this, &table](std::span<const Summary> summaries, std::span<Code> slots) {
        table.grouper_.to_groups(slots, slots.data());
        for (const std::size_t call : calls) table.states_[call]->absorb(summaries, slots);
      }) {}

GroupTable::GroupTable(const Grouping& grouping, const Settings& settings)
    : grouping_(grouping), grouper_(grouping.keys, settings, [this] { flush(); }) {
  one_value_.append(std::int64_t{0});
  for (const auto& [aggregate, name, arguments] : grouping.calls) {
    const std::size_t call = states_.size();
    states_.push_back(aggregate.make_states());
    states_.back()->resize(size());
    all_calls_.push_back(call);
    if (!aggregate.takes_summaries || !settings.use_numeric_summary) {
      plain_calls_.push_back(call);
    } else if (arguments.empty()) {
      riding_calls_.push_back(call);
    } else {
      summary_of(arguments[0]).calls.push_back(call);
    }
  }
  if (riding_calls_.empty()) return;
  std::vector<std::size_t>& host = (summaries_.empty() ? summary_of(kRows) : summaries_[0]).calls;
  host.insert(host.end(), riding_calls_.begin(), riding_calls_.end());
}

GroupTable::Summarised& GroupTable::summary_of(std::size_t column) {
  const auto found = std::ranges::find(summaries_, column, &Summarised::column);
  return found != summaries_.end() ? *found : summaries_.emplace_back(*this, column);
}

void GroupTable::add(const Batch& batch) {
  const Slots slots =
      grouper_.assign(std::span(batch.columns).first(grouping_.keys.size()), batch.rows);
  for (const auto& states : states_) states->resize(size());
  if (slots.count > NumericSummary::kMostSlots) {
    update(all_calls_, batch, slots);
    return;
  }
  choose_row_counter(batch);
  for (Summarised& summarised : summaries_) summarise(summarised, batch, slots);
  update(plain_calls_, batch, slots);
}

void GroupTable::choose_row_counter(const Batch& batch) {
  if (riding_calls_.empty()) return;
  Summarised& host = summaries_[0];
  if (host.column == kRows || batch.columns[host.column].nulls == nullptr) return;
  host.summary.flush();
  host.calls.resize(host.calls.size() - riding_calls_.size());
  summary_of(kRows).calls = std::exchange(riding_calls_, {});
}

void GroupTable::summarise(Summarised& summarised, const Batch& batch, const Slots& slots) {
  const Vector values = summarised.column == kRows
                            ? one_value_.view().repeated(batch.rows, one_value_id_)
                            : batch.columns[summarised.column];
  const std::span<const std::uint32_t> strays = summarised.summary.add(values, slots);
  if (strays.empty()) return;
  groups_.resize(strays.size());
  for (std::size_t i = 0; i < strays.size(); ++i)
    groups_[i] = values.has_dictionary() ? values.codes[strays[i]] : strays[i];
  strays_.gather(values.has_dictionary() ? values.entries() : values, groups_);
  for (std::size_t i = 0; i < strays.size(); ++i) groups_[i] = slots.of_rows[strays[i]];
  grouper_.to_groups(groups_, groups_.data());
  const Vector stray_values = strays_.view();
  for (const std::size_t call : summarised.calls) {
    states_[call]->update({&stray_values, grouping_.calls[call].arguments.size()}, groups_);
  }
}

void GroupTable::update(std::span<const std::size_t> calls, const Batch& batch,
                        const Slots& slots) {
  if (calls.empty()) return;
  groups_.resize(batch.rows);
  grouper_.to_groups(slots.of_rows, groups_.data());
  rooms_.resize(batch.columns.size());
  for (Column& room : rooms_) room.clear();
  for (const std::size_t call : calls) {
    arguments_.clear();
    for (const std::size_t column : grouping_.calls[call].arguments) {
      Column& room = rooms_[column];
      arguments_.push_back(room.size() > 0 ? room.view() : flatten(batch.columns[column], room));
    }
    states_[call]->update(arguments_, groups_);
  }
}

void GroupTable::flush() {
  for (Summarised& summarised : summaries_) summarised.summary.flush();
}

void GroupTable::merge(GroupTable& other) {
  other.flush();
  std::vector<Column> keys;
  for (const DataType& type : grouping_.keys) keys.emplace_back(type.physical());
  for (std::size_t first = 0; first < other.size(); first += kBatchRows) {
    check_cancelled();
    const std::size_t count = std::min(kBatchRows, other.size() - first);
    other.grouper_.read_keys(first, count, keys);
    arguments_.clear();
    for (const Column& key : keys) arguments_.push_back(key.view());
    groups_.resize(first + count);
    grouper_.to_groups(grouper_.assign(arguments_, count).of_rows, &groups_[first]);
  }
  groups_.resize(other.size());
  for (std::size_t call = 0; call < states_.size(); ++call) {
    check_cancelled();
    states_[call]->resize(size());
    states_[call]->merge(*other.states_[call], groups_);
  }
}

void GroupTable::read(std::size_t first, std::size_t count, std::span<Column> out) const {
  const std::size_t key_count = grouping_.keys.size();
  grouper_.read_keys(first, count, out.first(key_count));
  for (std::size_t call = 0; call < states_.size(); ++call) {
    try {
      states_[call]->finish(first, count, out[key_count + call]);
    } catch (const Error& error) {
      fail(error.code(), "{}: {}", printable(grouping_.calls[call].name), error.what());
    }
  }
}

}  // namespace tallystick
