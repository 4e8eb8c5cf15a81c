#include "exec/sliding_aggregate.h"

#include <algorithm>

#include "base/query_context.h"

namespace tallystick {
namespace {

/// States cannot be emptied, so they are made and dropped this many at a time.
constexpr GroupId kPoolSize = 32;
/// Up to this many rows, adding them all again costs less than merging.
constexpr std::size_t kWidestRecomputed = 32;

}  // namespace

void SlidingAggregate::Pool::renew() {
  if (states && ++group < kPoolSize) return;
  states = aggregate_.make_states();
  states->resize(kPoolSize);
  group = 0;
}

SlidingAggregate::SlidingAggregate(const Aggregate& aggregate, std::span<const Column> arguments)
    : arguments_(arguments),
      right_(aggregate),
      scratch_(aggregate),
      result_(aggregate.result.physical()) {}

void SlidingAggregate::add_rows(Pool& pool, std::size_t first, std::size_t end) {
  for (; first < end; first += kBatchRows) {
    groups_.assign(std::min(kBatchRows, end - first), pool.group);
    slices_.clear();
    for (const Column& argument : arguments_)
      slices_.push_back(argument.view().slice(first, groups_.size()));
    pool.states->update(slices_, groups_);
  }
}

void SlidingAggregate::move_pivot(std::size_t first, std::size_t end) {
  const bool starts_afresh = first >= end_ || end - first <= kWidestRecomputed;
  pivot_ = end_ = starts_afresh ? first : end;
  right_.renew();
  left_.clear();
  left_bytes_.clear();
  for (std::size_t row = pivot_; row-- > first;) {
    if (row % 256 == 0) check_cancelled();
    scratch_.renew();
    add_rows(scratch_, row, row + 1);
    if (!left_.empty()) scratch_.states->load(scratch_.group, left_[left_.size() - 1]);
    writer_.clear();
    scratch_.states->write(scratch_.group, writer_);
    left_.push_back(left_bytes_.copy(writer_.bytes()));
  }
}

Vector SlidingAggregate::over(std::size_t first, std::size_t end) {
  if (first > pivot_) move_pivot(first, end);
  add_rows(right_, std::exchange(end_, end), end);
  if (first == pivot_) {
    right_.states->finish(right_.group, 1, result_);
    return result_.view();
  }
  writer_.clear();
  right_.states->write(right_.group, writer_);
  scratch_.renew();
  scratch_.states->load(scratch_.group, left_[pivot_ - first - 1]);
  scratch_.states->load(scratch_.group, writer_.bytes());
  scratch_.states->finish(scratch_.group, 1, result_);
  return result_.view();
}

}  // namespace tallystick
