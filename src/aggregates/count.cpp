#include <algorithm>

#include "aggregates/library.h"

namespace tallystick {
namespace {

class CountStates final : public AggregateStates {
 public:
  void resize(std::size_t group_count) override { counts_.resize(group_count, 0); }

  void update(std::span<const Vector>, std::span<const GroupId> groups) override {
    std::uint64_t* counts = counts_.data();
    for (const GroupId group : groups) ++counts[group];
  }

  void absorb(std::span<const Summary> summaries, std::span<const GroupId> groups) override {
    for (std::size_t i = 0; i < groups.size(); ++i) counts_[groups[i]] += summaries[i].count;
  }

  void merge(const AggregateStates& other, std::span<const GroupId> targets) override {
    const auto& source = static_cast<const CountStates&>(other);
    for (std::size_t i = 0; i < targets.size(); ++i) counts_[targets[i]] += source.counts_[i];
  }

  void finish(std::size_t first, std::size_t count, Column& out) const override {
    std::copy_n(counts_.data() + first, count, out.overwrite<std::uint64_t>(count));
  }

 private:
  Buffer<std::uint64_t> counts_;
};

}  // namespace

Aggregate bind_count(const AggregateCall& call) {
  return aggregate_of<CountStates>(TypeId::kUInt64,
                                   call.arguments.empty() || !call.arguments[0].is_string());
}

}  // namespace tallystick
