#include "exec/group_table.h"

#include <algorithm>

#include "base/query_context.h"

namespace tallystick {

GroupTable::Summarised::Summarised(GroupTable& table, std::size_t position)
    : column(position),
      summary([this, &table](std::span<const Summary> summaries, std::span<Code> slots) {
        table.grouper_.to_groups(slots, slots.data());
        for (const Grouping::Feed& feed : feeds) table.states_[feed.call]->absorb(summaries, slots);
      }) {}

GroupTable::GroupTable(const Grouping& grouping, const Settings& settings, bool may_summarise,
                       std::size_t array_bytes)
    : grouping_(grouping),
      grouper_(grouping.keys, settings, [this] { flush_summaries(); }, array_bytes) {
  one_value_.append(std::int64_t{0});
  for (const Grouping::Call& call : grouping.calls)
    states_.emplace_back(call.aggregate.make_states())->resize(size());
  for (const Grouping::Feed& feed : grouping.inputs[0].feeds) {
    if (!grouping.calls[feed.call].aggregate.takes_summaries || !settings.use_numeric_summary ||
        !may_summarise) {
      plain_feeds_.push_back(feed);
    } else if (feed.arguments.empty()) {
      riding_feeds_.push_back({feed.call, {}});
    } else {
      summary_of(feed.arguments[0]).feeds.push_back(feed);
    }
  }
  if (riding_feeds_.empty()) return;
  if (grouping.keys.size() == 1 && settings.use_array_grouping &&
      riding_feeds_.size() == grouping.inputs[0].feeds.size()) {
    counter_.emplace(grouper_, settings.use_runs,
                     [this](std::span<const Summary> counts, std::span<const GroupId> groups) {
                       for (const Grouping::Feed& feed : riding_feeds_)
                         states_[feed.call]->absorb(counts, groups);
                     });
  }
  Feeds& host = (summaries_.empty() ? summary_of(kRows) : summaries_[0]).feeds;
  host.insert(host.end(), riding_feeds_.begin(), riding_feeds_.end());
}

GroupTable::Summarised& GroupTable::summary_of(std::size_t column) {
  const auto found = std::ranges::find(summaries_, column, &Summarised::column);
  return found != summaries_.end() ? *found : summaries_.emplace_back(*this, column);
}

void GroupTable::add(std::size_t input, const Batch& batch) {
  if (counter_ && input == 0 && batch.columns[0].has_dictionary()) {
    counter_->add(batch.columns[0]);
    for (const auto& states : states_) states->resize(size());
    return;
  }
  const Slots slots =
      grouper_.assign(std::span(batch.columns).first(grouping_.keys.size()), batch.rows);
  for (const auto& states : states_) states->resize(size());
  if (input == grouping_.state_input()) {
    groups_.resize(batch.rows);
    grouper_.to_groups(slots.of_rows, groups_.data());
    for (std::size_t call = 0; call < states_.size(); ++call) {
      const auto* states = batch.columns[grouping_.keys.size() + call].as<std::string_view>();
      for (std::size_t row = 0; row < batch.rows; ++row)
        states_[call]->load(groups_[row], states[row]);
    }
    return;
  }
  // A count is a quarter of a summary's cell, so it stays in the cache for longer.
  constexpr std::size_t kMostSlotsOnlyCounted = 1 << 14;
  const bool only_counts = summaries_.size() == 1 && summaries_[0].column == kRows;
  if (input != 0 || slots.count > (only_counts && !slots.is_run ? kMostSlotsOnlyCounted
                                                                : NumericSummary::kMostSlots)) {
    update(grouping_.inputs[input].feeds, batch, slots);
    return;
  }
  choose_row_counter(batch);
  for (Summarised& summarised : summaries_) summarise(summarised, batch, slots);
  update(plain_feeds_, batch, slots);
}

void GroupTable::choose_row_counter(const Batch& batch) {
  if (riding_feeds_.empty()) return;
  Summarised& host = summaries_[0];
  if (host.column == kRows || batch.columns[host.column].nulls == nullptr) return;
  host.summary.flush();
  host.feeds.resize(host.feeds.size() - riding_feeds_.size());
  summary_of(kRows).feeds = std::exchange(riding_feeds_, {});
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
  for (const Grouping::Feed& feed : summarised.feeds) {
    states_[feed.call]->update({&stray_values, feed.arguments.size()}, groups_);
  }
}

void GroupTable::update(std::span<const Grouping::Feed> feeds, const Batch& batch,
                        const Slots& slots) {
  if (feeds.empty()) return;
  groups_.resize(batch.rows);
  grouper_.to_groups(slots.of_rows, groups_.data());
  rooms_.resize(batch.columns.size());
  for (Column& room : rooms_) room.clear();
  for (const Grouping::Feed& feed : feeds) {
    arguments_.clear();
    for (const std::size_t column : feed.arguments) {
      Column& room = rooms_[column];
      arguments_.push_back(room.size() > 0 ? room.view() : flatten(batch.columns[column], room));
    }
    states_[feed.call]->update(arguments_, groups_);
  }
}

void GroupTable::flush() {
  if (counter_) counter_->flush();
  flush_summaries();
}

void GroupTable::flush_summaries() {
  for (Summarised& summarised : summaries_) summarised.summary.flush();
}

void GroupTable::merge(GroupTable& other) {
  other.flush();
  std::vector<Column> keys = columns_for(grouping_.keys);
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

std::size_t GroupTable::save(std::size_t first, std::span<Column> out) const {
  constexpr std::size_t kBatchBytes = 256 << 10;
  const std::span<Column> state_columns = out.subspan(grouping_.keys.size());
  for (Column& column : state_columns) column.clear();
  StateWriter writer;
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < std::min(kBatchRows, size() - first) && bytes < kBatchBytes;
       ++count) {
    for (std::size_t call = 0; call < states_.size(); ++call) {
      writer.clear();
      states_[call]->write(first + count, writer);
      *state_columns[call].extend<std::string_view>(1) =
          state_columns[call].arena().copy(writer.bytes());
      bytes += writer.bytes().size();
    }
  }
  grouper_.read_keys(first, count, out.first(grouping_.keys.size()));
  return count;
}

void GroupTable::read(std::size_t first, std::size_t count, std::span<Column> out) const {
  const std::size_t key_count = grouping_.keys.size();
  grouper_.read_keys(first, count, out.first(key_count));
  for (std::size_t call = 0; call < states_.size(); ++call)
    grouping_.finish(call, *states_[call], first, count, out[key_count + call]);
}

}  // namespace tallystick
