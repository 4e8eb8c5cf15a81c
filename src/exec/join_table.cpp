#include "exec/join_table.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "base/numbers.h"
#include "column/encoding.h"

namespace tallystick {
namespace {

constexpr std::uint32_t kNotFound = KeyIndex::kNotFound;
/// Up to this many right rows, their columns go on as dictionaries, with the rows as codes.
constexpr std::size_t kMostEntries = 1 << 16;

constexpr std::size_t kMostUnfilteredKeys = 1 << 17;

/// Order keys in which -0 is 0. Rows with NULL or NaN, which are near to nothing, lose their key.
void take_nearness(const Vector& flat, Buffer<std::int64_t>& order_keys, std::uint32_t* keys) {
  dispatch_number(flat.physical, [&]<typename T>() {
    for (std::size_t row = 0; row < flat.size; ++row) {
      const T value = canonical_key<T>(flat, row);
      order_keys.push_back(to_order_key(value));
      if (flat.is_null(row) || std::isnan(static_cast<double>(value))) keys[row] = kNotFound;
    }
  });
}

}  // namespace

JoinTable::JoinTable(const JoinPlan& plan)
    : plan_(plan), columns_(columns_for(plan.right.types)), is_kept_(columns_.size(), true) {
  std::vector<DataType> types;
  for (std::size_t i = 0; i < plan.key_count; ++i) {
    types.push_back(plan.right.types[i].plain());
    is_kept_[i] = plan.right.keeps_unmatched &&
                  std::ranges::count(plan.outputs, i, &JoinPlan::Output::right) > 0;
  }
  if (!types.empty()) index_ = KeyIndex::make(types);
}

void JoinTable::add(const Batch& batch) {
  if (size_ + batch.rows >= kNotFound)
    fail(ErrorCode::kMemoryLimitExceeded, "A join can hold at most {} rows at once.", kNotFound);
  key_of_row_.resize(size_ + batch.rows, 0);
  std::uint32_t* keys = &key_of_row_[size_];
  std::vector<Column> rooms(plan_.key_count + 1);
  std::vector<Vector> flat;
  for (std::size_t i = 0; i < plan_.key_count; ++i)
    flat.push_back(flatten(batch.columns[i], rooms[i]));
  Buffer<std::uint8_t> has_null;
  merge_nulls(flat, has_null);
  for (Vector& key : flat) key.nulls = nullptr;
  if (index_) index_->number(flat, keys);
  for (std::size_t row = 0; row < has_null.size(); ++row)
    keys[row] |= -static_cast<std::uint32_t>(has_null[row]);
  if (plan_.matches == JoinMatches::kNearest)
    take_nearness(flatten(batch.columns[plan_.key_count], rooms.back()), order_keys_, keys);

  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (is_kept_[i]) columns_[i].append(batch.columns[i]);
  }
  size_ += batch.rows;
}

void JoinTable::seal() {
  for (const auto& [type, left, right] : plan_.outputs) {
    if (right && !left) columns_[*right].append(default_value(type));
  }
  if (plan_.right.keeps_unmatched || plan_.matches == JoinMatches::kFirstOnce)
    is_matched_.assign(size_ + 1, 0);

  const std::size_t key_count = index_ ? index_->size() : 1;
  if (plan_.key_count == 1 && key_count > kMostUnfilteredKeys &&
      plan_.right.types[0].is_integer() && plan_.right.types[0].width() == 8) {
    filter_.emplace(key_count);
    Column keys;
    for (std::size_t first = 0; first < key_count; first += kBatchRows) {
      index_->read(first, std::min(kBatchRows, key_count - first), {&keys, 1});
      filter_->add({keys.view().as<std::uint64_t>(), keys.size()});
    }
  }
  starts_.assign(key_count + 2, 0);
  for (const std::uint32_t key : key_of_row_) {
    if (key != kNotFound) ++starts_[key + 2];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  rows_.resize(starts_[key_count + 1]);
  for (std::uint32_t row = 0; row < size_; ++row) {
    if (key_of_row_[row] != kNotFound) rows_[starts_[key_of_row_[row] + 1]++] = row;
  }
  key_of_row_ = {};
  is_row_its_key_ = key_count == size_ && rows_.size() == size_;
  for (std::size_t key = 0; !order_keys_.empty() && key < key_count; ++key) {
    if (key % kBatchRows == 0) check_cancelled();
    std::ranges::sort(rows_.begin() + starts_[key], rows_.begin() + starts_[key + 1], {},
                      [&](std::uint32_t row) { return std::pair(order_keys_[row], row); });
  }
}

bool JoinTable::emit_unmatched(std::size_t first, std::size_t count, const BatchSink& sink) const {
  if (!plan_.right.keeps_unmatched) return true;
  std::vector<Column> columns(plan_.outputs.size());
  Buffer<std::uint32_t> rows;
  Batch batch;
  for (std::size_t row = first; row < first + count; rows.clear()) {
    for (; row < first + count && rows.size() < kBatchRows; ++row) {
      if (is_matched_[row] == 0) rows.push_back(row);
    }
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const auto& [type, left, right] = plan_.outputs[i];
      columns[i].reset(type.physical());
      right ? columns[i].gather(columns_[*right].view(), rows)
            : columns[i].append(default_value(type), rows.size());
    }
    batch.rows = rows.size();
    view_columns(columns, batch);
    if (batch.rows > 0 && !sink(batch)) return false;
  }
  return true;
}

JoinProbe::JoinProbe(const JoinTable& table, const Settings& settings, BatchSink sink)
    : table_(table),
      plan_(table.plan_),
      sink_(std::move(sink)),
      gives_dictionaries_(settings.use_dictionary_vectors && table.size() <= kMostEntries),
      uses_filter_(settings.use_statistics_pruning),
      flat_rooms_(plan_.key_count + 1) {
  output_.columns.resize(plan_.outputs.size());
  if (!plan_.condition) return;
  ColumnLayout both(plan_.left.layout.begin() + plan_.key_count, plan_.left.layout.end());
  both.insert(both.end(), plan_.right.layout.begin() + plan_.key_count, plan_.right.layout.end());
  condition_.emplace(std::span(&plan_.condition, 1), both);
  tested_.columns.resize(both.size());
}

void JoinProbe::find_keys() {
  const std::span<const Vector> keys = std::span(left_->columns).first(plan_.key_count);
  if (keys.empty()) {
    keys_.assign(left_->rows, 0);
  } else if (const Vector& key = keys[0]; keys.size() == 1 && key.has_dictionary()) {
    if (std::exchange(known_dictionary_, key.dictionary_id) != key.dictionary_id)
      key_of_entry_.clear();
    for (std::size_t known = key_of_entry_.size(); known < key.entry_count; known += kBatchRows) {
      const Vector entries =
          key.entries().slice(known, std::min(kBatchRows, key.entry_count - known));
      key_of_entry_.resize(known + entries.size);
      table_.index_->find({&entries, 1}, &key_of_entry_[known]);
    }
    for (std::size_t row = 0; row < key.size; ++row) keys_[row] = key_of_entry_[key.codes[row]];
  } else {
    flat_keys_.clear();
    for (const Vector& one : keys)
      flat_keys_.push_back(flatten(one, flat_rooms_[flat_keys_.size()]));
    if (!find_filtered(flat_keys_[0])) table_.index_->find(flat_keys_, keys_.data());
  }
  if (plan_.matches != JoinMatches::kNearest) return;
  order_keys_.clear();
  take_nearness(flatten(left_->columns[plan_.key_count], flat_rooms_.back()), order_keys_,
                keys_.data());
}

/// False if it has left the work to the table.
bool JoinProbe::find_filtered(const Vector& key) {
  constexpr std::size_t kPause = 64;
  if (!table_.filter_ || !uses_filter_) return false;
  if (unfiltered_batches_ > 0) {
    --unfiltered_batches_;
    return false;
  }
  const std::span<const std::uint32_t> rows(
      candidates_.left.data(), table_.filter_->choose({key.as<std::uint64_t>(), key.size},
                                                      hashes_.data(), candidates_.left.data()));
  if (rows.size() > key.size / 4 * 3) unfiltered_batches_ = kPause;
  flat_rooms_.back().gather(key, rows);
  table_.index_->find(std::array{flat_rooms_.back().view()}, candidates_.right.data());
  std::fill_n(keys_.data(), key.size, kNotFound);
  for (std::size_t i = 0; i < rows.size(); ++i) keys_[rows[i]] = candidates_.right[i];
  return true;
}

/// One short loop for each cache miss, so that the misses overlap.
void JoinProbe::prefetch_candidates() const {
  const auto last = static_cast<std::uint32_t>(table_.starts_.size() - 1);
  const std::span keys(keys_.data(), left_->rows);
  for (const std::uint32_t key : keys) __builtin_prefetch(&table_.starts_[std::min(key, last)]);
  for (const std::uint32_t key : keys)
    __builtin_prefetch(table_.rows_.data() + table_.starts_[std::min(key, last)]);
}

std::span<const std::uint32_t> JoinProbe::candidates(std::uint32_t row) const {
  const std::uint32_t key = keys_[row];
  if (key == kNotFound) return {};
  const std::span all(table_.rows_.begin() + table_.starts_[key],
                      table_.rows_.begin() + table_.starts_[key + 1]);
  if (plan_.matches != JoinMatches::kNearest) return all;
  const auto [is_below, may_equal] = plan_.nearest;
  const auto above = std::ranges::partition_point(all, [&](std::uint32_t right) {
    const std::int64_t value = table_.order_keys_[right];
    return value < order_keys_[row] || (value == order_keys_[row] && is_below == may_equal);
  });
  if (above == (is_below ? all.begin() : all.end())) return {};
  return {is_below ? above - 1 : above, 1};
}

bool JoinProbe::push(const Batch& batch) {
  left_ = &batch;
  find_keys();
  if (!table_.is_row_its_key_) prefetch_candidates();
  const bool takes_one = plan_.matches == JoinMatches::kFirst ||
                         plan_.matches == JoinMatches::kNone ||
                         (plan_.matches == JoinMatches::kAll && table_.is_row_its_key_);
  if (takes_one && !condition_) {
    pair_single_matches();
    return wants_more_;
  }
  if (plan_.matches == JoinMatches::kAll && !condition_ && !plan_.left.keeps_unmatched &&
      !plan_.right.keeps_unmatched) {
    pair_all_matches();
    return wants_more_;
  }
  settled_ = 0;
  for (std::uint32_t row = 0; row < batch.rows && wants_more_; ++row) {
    for (const std::uint32_t right : candidates(row)) {
      condition_ ? candidates_.add(row, right) : accept(row, right);
      if (candidates_.size == kBatchRows) test_candidates();
      const bool has_enough = plan_.matches != JoinMatches::kAll && settled_ > row;
      if (has_enough || !wants_more_) break;
    }
  }
  test_candidates();
  settle_before(batch.rows);
  emit(false);
  return wants_more_;
}

void JoinProbe::pair_single_matches() {
  const auto defaults = static_cast<std::uint32_t>(table_.size());
  // Without a pair, and with one.
  const std::array<std::size_t, 2> is_kept = {plan_.left.keeps_unmatched,
                                              plan_.matches != JoinMatches::kNone};
  std::uint32_t* keys = keys_.data();
  for (std::uint32_t row = 0; !table_.is_row_its_key_ && row < left_->rows; ++row) {
    const std::span<const std::uint32_t> rows = candidates(row);
    keys[row] = rows.empty() ? kNotFound : rows[0];
  }
  std::uint32_t* __restrict left = pairs_.left.data();
  std::uint32_t* __restrict right = pairs_.right.data();
  std::size_t size = 0;
  for (std::uint32_t row = 0, rows = left_->rows; row < rows; ++row) {
    left[size] = row;
    right[size] = std::min(keys[row], defaults);
    size += is_kept[keys[row] != kNotFound ? 1 : 0];
  }
  for (std::size_t i = 0; plan_.right.keeps_unmatched && i < size; ++i)
    std::atomic_ref(table_.is_matched_[right[i]]).store(1, std::memory_order_relaxed);
  pairs_.size = size;
  emit(size == left_->rows);
}

void JoinProbe::pair_all_matches() {
  // Whether a row has a match cannot be predicted, so those that do are first moved together.
  std::uint32_t* matched = candidates_.left.data();
  std::size_t count = 0;
  for (std::uint32_t row = 0; row < left_->rows; ++row) {
    matched[count] = row;
    count += keys_[row] != kNotFound ? 1 : 0;
  }
  for (const std::uint32_t row : std::span(matched, count)) {
    const std::uint32_t key = keys_[row];
    for (std::uint32_t at = table_.starts_[key], end = table_.starts_[key + 1];
         at < end && wants_more_; ++at)
      add_pair(row, table_.rows_[at]);
  }
  emit(false);
}

void JoinProbe::test_candidates() {
  const std::size_t size = std::exchange(candidates_.size, 0);
  if (size == 0 || !condition_) return;
  check_cancelled();
  Batch& pairs = tested_.batch;
  pairs.rows = size;
  pairs.columns.clear();
  const auto add = [&](const Vector& column, const Buffer<std::uint32_t>& rows) {
    pairs.columns.push_back(
        tested_.columns[pairs.columns.size()].gather(column, {rows.data(), size}));
  };
  for (const Vector& column : std::span(left_->columns).subspan(plan_.key_count))
    add(column, candidates_.left);
  for (const Column& column : std::span(table_.columns_).subspan(plan_.key_count))
    add(column.view(), candidates_.right);
  selection_.choose_true(condition_->evaluate(pairs).columns[0]);
  for (const std::uint32_t i : selection_.rows()) accept(candidates_.left[i], candidates_.right[i]);
}

void JoinProbe::accept(std::uint32_t left, std::uint32_t right) {
  if (plan_.matches != JoinMatches::kAll && left < settled_) return;
  settle_before(left);
  settled_ = left + 1;
  if (plan_.matches == JoinMatches::kNone) return;
  if (!table_.is_matched_.empty()) {
    const std::atomic_ref is_matched(table_.is_matched_[right]);
    const bool was_taken =
        is_matched.load(std::memory_order_relaxed) != 0 || is_matched.exchange(1) != 0;
    if (was_taken && plan_.matches == JoinMatches::kFirstOnce) return;
  }
  add_pair(left, right);
}

void JoinProbe::settle_before(std::uint32_t left) {
  for (; plan_.left.keeps_unmatched && settled_ < left; ++settled_)
    add_pair(settled_, table_.size());
}

void JoinProbe::add_pair(std::uint32_t left, std::uint32_t right) {
  pairs_.add(left, right);
  if (pairs_.size == kBatchRows) emit(false);
}

void JoinProbe::emit(bool has_each_row_once) {
  const std::size_t size = std::exchange(pairs_.size, 0);
  if (size == 0 || !wants_more_) return;
  check_cancelled();
  const std::span<const std::uint32_t> right_rows(pairs_.right.data(), size);
  Batch& batch = output_.batch;
  batch.rows = size;
  batch.columns.clear();
  for (const auto& [type, left, right] : plan_.outputs) {
    Selection::Room& room = output_.columns[batch.columns.size()];
    if (left) {
      const Vector& column = left_->columns[*left];
      batch.columns.push_back(has_each_row_once ? column
                                                : room.gather(column, {pairs_.left.data(), size}));
    } else if (right) {
      const Vector column = table_.columns_[*right].view();
      batch.columns.push_back(gives_dictionaries_
                                  ? column.with_codes(right_rows, table_.dictionary_id_)
                                  : room.gather(column, right_rows));
    }
  }
  wants_more_ = sink_(batch);
}

}  // namespace tallystick
