#include <algorithm>

#include "aggregates/library.h"
#include "column/selection.h"

namespace tallystick {
namespace {

class SkipNullsStates final : public AggregateStates {
 public:
  SkipNullsStates(const Aggregate& inner, bool null_if_empty)
      : inner_(inner.make_states()), null_if_empty_(null_if_empty) {}

  void resize(std::size_t group_count) override {
    inner_->resize(group_count);
    if (null_if_empty_) is_empty_.resize(group_count, 1);
  }

  void update(std::span<const Vector> arguments, std::span<const GroupId> groups) override {
    if (merge_nulls(arguments, has_null_)) {
      selection_.choose(has_null_, true);
      rooms_.resize(arguments.size());
      selected_.clear();
      for (std::size_t i = 0; i < arguments.size(); ++i) {
        Vector values = arguments[i];
        values.nulls = nullptr;
        selected_.push_back(selection_.apply(values, rooms_[i]));
      }
      selection_.apply(groups.data(), selected_groups_);
      arguments = selected_;
      groups = selected_groups_;
    }
    mark(groups);
    inner_->update(arguments, groups);
  }

  void absorb(std::span<const Summary> summaries, std::span<const GroupId> groups) override {
    mark(groups);
    inner_->absorb(summaries, groups);
  }

  void merge(const AggregateStates& other, std::span<const GroupId> targets) override {
    const auto& source = static_cast<const SkipNullsStates&>(other);
    for (std::size_t i = 0; i < source.is_empty_.size(); ++i) {
      is_empty_[targets[i]] &= source.is_empty_[i];
    }
    inner_->merge(*source.inner_, targets);
  }

  void finish(std::size_t first, std::size_t count, Column& out) const override {
    inner_->finish(first, count, out);
    if (null_if_empty_) std::copy_n(is_empty_.data() + first, count, out.edit_nulls());
  }

 private:
  void mark(std::span<const GroupId> groups) {
    if (!null_if_empty_) return;
    std::uint8_t* is_empty = is_empty_.data();
    for (const GroupId group : groups) is_empty[group] = 0;
  }

  std::unique_ptr<AggregateStates> inner_;
  bool null_if_empty_;
  Buffer<std::uint8_t> is_empty_;

  Buffer<std::uint8_t> has_null_;
  Selection selection_;
  std::vector<Selection::Room> rooms_;
  std::vector<Vector> selected_;
  Buffer<GroupId> selected_groups_;
};

}  // namespace

Aggregate skip_nulls(const Aggregate& inner, bool null_if_empty) {
  return aggregate_of<SkipNullsStates>(inner.result.or_null(null_if_empty), inner.takes_summaries,
                                       inner, null_if_empty);
}

}  // namespace tallystick
