#include <algorithm>

#include "aggregates/library.h"
#include "base/query_context.h"
#include "column/key_index.h"

namespace tallystick {
namespace {

/// One set of (group, values) for all groups, so that a small group costs no set of its own.
/// It keeps the values themselves: a hash of them could collide.
class UniqExactStates final : public AggregateStates {
 public:
  explicit UniqExactStates(std::vector<DataType> types) {
    types.emplace_back(TypeId::kUInt32);
    seen_ = KeyIndex::make(types);
    rows_.resize(types.size());
  }

  void resize(std::size_t group_count) override { counts_.resize(group_count, 0); }

  void update(std::span<const Vector> arguments, std::span<const GroupId> groups) override {
    std::ranges::copy(arguments, rows_.begin());
    rows_.back() = {Physical::kUInt32, groups.size(), groups.data()};
    numbers_.resize(groups.size());
    // New rows are numbered in order, so the first appearance of each has the next number.
    std::size_t next = seen_->size();
    seen_->number(rows_, numbers_.data());
    for (std::size_t row = 0; next < seen_->size(); ++row) {
      const std::size_t is_new = numbers_[row] == next ? 1 : 0;
      counts_[groups[row]] += is_new;
      next += is_new;
    }
  }

  void merge(const AggregateStates& other, std::span<const GroupId> targets) override {
    const KeyIndex& source = *static_cast<const UniqExactStates&>(other).seen_;
    std::vector<Column> columns(rows_.size());
    std::vector<Vector> arguments(rows_.size() - 1);
    Buffer<GroupId> groups;
    for (std::size_t first = 0; first < source.size(); first += kBatchRows) {
      check_cancelled();
      groups.resize(std::min(kBatchRows, source.size() - first));
      source.read(first, groups.size(), columns);
      for (std::size_t i = 0; i < arguments.size(); ++i) arguments[i] = columns[i].view();
      const auto* source_groups = columns.back().view().as<GroupId>();
      for (std::size_t row = 0; row < groups.size(); ++row)
        groups[row] = targets[source_groups[row]];
      update(arguments, groups);
    }
  }

  void finish(std::size_t first, std::size_t count, Column& out) const override {
    std::copy_n(counts_.data() + first, count, out.overwrite<std::uint64_t>(count));
  }

 private:
  std::unique_ptr<KeyIndex> seen_;
  Buffer<std::uint64_t> counts_;
  std::vector<Vector> rows_;
  Buffer<std::uint32_t> numbers_;
};

}  // namespace

Aggregate bind_uniq_exact(const AggregateCall& call) {
  return aggregate_of<UniqExactStates>(TypeId::kUInt64, false, call.arguments);
}

}  // namespace tallystick
