#include "exec/adjacent_groups.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace tallystick {
namespace {

template <typename T>
void mark_changes(const T* __restrict values, std::size_t rows, std::uint8_t* __restrict flags) {
  for (std::size_t row = 1; row < rows; ++row) flags[row] |= values[row] != values[row - 1] ? 1 : 0;
}

}  // namespace

AdjacentGroups::AdjacentGroups(const Grouping& grouping, BatchSink sink)
    : grouping_(grouping),
      sink_(std::move(sink)),
      states_(grouping.calls.size()),
      open_key_(grouping.keys),
      rooms_(grouping.keys.size() + grouping.calls.size()) {
  for (std::size_t i = 0; i < grouping.keys.size(); ++i) keys_.push_back({i});
  for (std::size_t i = 0; i < states_.size(); ++i)
    rooms_[keys_.size() + i].values.reset(grouping.calls[i].aggregate.result.physical());
}

void AdjacentGroups::find_starts(const Batch& batch) {
  std::fill_n(is_start_.data(), batch.rows, 0);
  is_start_[0] = 1;
  for (const Vector& key : std::span(batch.columns).first(keys_.size())) {
    if (key.has_dictionary()) {
      if (!key.is_run) mark_changes(key.codes, batch.rows, is_start_.data());
    } else if (key.nulls == nullptr) {
      dispatch(key.physical,
               [&]<typename T>() { mark_changes(key.as<T>(), batch.rows, is_start_.data()); });
    } else {
      for (std::size_t row = 1; row < batch.rows; ++row)
        is_start_[row] |= compare_rows(batch, row - 1, batch, row, keys_) != 0 ? 1 : 0;
    }
  }
  starts_.choose({is_start_.data(), batch.rows});
}

bool AdjacentGroups::are_short_in(const Batch& batch) {
  constexpr std::size_t kLongGroup = 1024;
  find_starts(batch);
  return starts_.size() * kLongGroup > batch.rows;
}

bool AdjacentGroups::add(const Batch& batch) {
  open_key_.read(0, output_);
  if (output_.rows > 0 && compare_rows(output_, 0, batch, 0, keys_) != 0 && !close()) return false;
  find_starts(batch);
  const std::size_t last = starts_.size() - 1;
  GroupId* __restrict groups = groups_.data();
  const std::uint8_t* __restrict is_start = is_start_.data();
  for (GroupId row = 0, rows = batch.rows, group = UINT32_MAX; row < rows; ++row)
    groups[row] = group += is_start[row];

  arguments_.resize(batch.columns.size());
  std::vector<Vector> arguments;
  for (const Grouping::Feed& feed : grouping_.inputs[0].feeds) {
    std::unique_ptr<AggregateStates>& states = states_[feed.call];
    if (!states) states = grouping_.calls[feed.call].aggregate.make_states();
    states->resize(last + 1);
    arguments.clear();
    for (const std::size_t column : feed.arguments)
      arguments.push_back(flatten(batch.columns[column], arguments_[column]));
    states->update(arguments, {groups, batch.rows});
  }
  open_key_.clear();
  open_key_.append(
      slice(Batch{batch.rows, {batch.columns.begin(), batch.columns.begin() + std::ssize(keys_)}},
            batch.rows - 1, 1, output_));
  if (last == 0) return true;

  for (std::size_t i = 0; i < keys_.size(); ++i)
    output_.columns[i] = starts_.apply(batch.columns[i], rooms_[i]).slice(0, last);
  const bool wants_more = emit(last);
  for (std::size_t i = 0; i < states_.size(); ++i) {
    StateWriter open;
    states_[i]->write(last, open);
    states_[i] = grouping_.calls[i].aggregate.make_states();
    states_[i]->resize(1);
    states_[i]->load(0, open.bytes());
  }
  return wants_more;
}

bool AdjacentGroups::close() {
  open_key_.read(0, output_);
  const bool wants_more = output_.rows == 0 || emit(1);
  open_key_.clear();
  for (auto& states : states_) states.reset();
  return wants_more;
}

/// The keys are in `output_`.
bool AdjacentGroups::emit(std::size_t count) {
  output_.rows = count;
  for (std::size_t i = 0; i < states_.size(); ++i) {
    Column& results = rooms_[keys_.size() + i].values;
    grouping_.finish(i, *states_[i], 0, count, results);
    output_.columns.push_back(results.view());
  }
  return sink_(output_);
}

}  // namespace tallystick
