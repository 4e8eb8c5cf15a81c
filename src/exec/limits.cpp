#include "exec/limits.h"

#include <algorithm>

#include "column/key_index.h"
#include "column/selection.h"

namespace tallystick {
namespace {

class Limit final : public Operator {
 public:
  Limit(Operator& next, std::uint64_t offset, std::uint64_t count, std::span<const SortColumn> ties)
      : next_(next), to_skip_(offset), to_take_(count), ties_(ties) {}

  bool push(const Batch& batch) override {
    const std::size_t first = std::min<std::uint64_t>(to_skip_, batch.rows);
    std::size_t end = first + std::min<std::uint64_t>(to_take_, batch.rows - first);
    to_skip_ -= first;
    to_take_ -= end - first;
    if (!ties_.empty() && to_take_ == 0 && end > first) remember(batch, end - 1);
    while (last_.rows > 0 && end < batch.rows && compare_rows(last_, 0, batch, end, ties_) == 0)
      ++end;
    const bool wants_more = to_take_ > 0 || (last_.rows > 0 && end == batch.rows);
    return (end == first || next_.push(slice(batch, first, end - first, output_))) && wants_more;
  }

 private:
  void remember(const Batch& batch, std::size_t row) {
    for (const Vector& column : batch.columns)
      last_columns_.emplace_back(column.physical).append(column.slice(row, 1));
    last_.rows = 1;
    view_columns(last_columns_, last_);
  }

  Operator& next_;
  std::uint64_t to_skip_;
  std::uint64_t to_take_;
  std::span<const SortColumn> ties_;
  std::vector<Column> last_columns_;
  Batch last_;
  Batch output_;
};

class LimitBy final : public Operator {
 public:
  LimitBy(Operator& next, std::uint64_t offset, std::uint64_t count,
          std::span<const std::size_t> keys, std::span<const DataType> types)
      : next_(next),
        offset_(offset),
        count_(count),
        keys_(keys),
        index_(KeyIndex::make(types)),
        key_rooms_(keys.size()),
        flat_keys_(keys.size()) {}

  bool push(const Batch& batch) override {
    for (std::size_t i = 0; i < keys_.size(); ++i)
      flat_keys_[i] = flatten(batch.columns[keys_[i]], key_rooms_[i]);
    index_->number(flat_keys_, numbers_.data());
    seen_.resize(index_->size(), 0);
    flags_.resize(batch.rows);
    for (std::size_t row = 0; row < batch.rows; ++row) {
      const std::uint64_t before = seen_[numbers_[row]]++;
      flags_[row] = before >= offset_ && before - offset_ < count_;
    }
    selection_.choose(flags_);
    return selection_.size() == 0 || next_.push(selection_.apply(batch, room_));
  }

 private:
  Operator& next_;
  std::uint64_t offset_;
  std::uint64_t count_;
  std::span<const std::size_t> keys_;
  std::unique_ptr<KeyIndex> index_;
  Buffer<std::uint64_t> seen_;

  std::vector<Column> key_rooms_;
  std::vector<Vector> flat_keys_;
  Buffer<std::uint32_t> numbers_{kBatchRows};
  Buffer<std::uint8_t> flags_;
  Selection selection_;
  Selection::BatchRoom room_;
};

}  // namespace

std::shared_ptr<Stage> make_limit(std::uint64_t offset, std::uint64_t count,
                                  std::vector<SortColumn> ties, bool drains) {
  return make_stage(true, [=, ties = std::move(ties)](Operator* next) -> std::unique_ptr<Operator> {
    if (!drains) return std::make_unique<Limit>(*next, offset, count, ties);
    return make_sink([limit = std::make_shared<Limit>(*next, offset, count, ties),
                      is_wanted = true](const Batch& batch) mutable {
      is_wanted = is_wanted && limit->push(batch);
      return true;
    });
  });
}

std::shared_ptr<Stage> make_limit_by(std::uint64_t offset, std::uint64_t count,
                                     std::vector<std::size_t> keys, std::vector<DataType> types) {
  return make_stage(true, [=, keys = std::move(keys), types = std::move(types)](Operator* next) {
    return std::make_unique<LimitBy>(*next, offset, count, keys, types);
  });
}

}  // namespace tallystick
