#include "exec/aggregation.h"

#include <algorithm>

#include "formats/range_scan.h"

namespace tallystick {
namespace {

class AddToTable final : public Operator {
 public:
  explicit AddToTable(GroupTable& table) : table_(table) {}

  bool push(const Batch& batch) override {
    table_.add(batch);
    return true;
  }

 private:
  GroupTable& table_;
};

class Aggregation final : public BlockingStage {
 public:
  Aggregation(Grouping grouping, const Settings& settings)
      : grouping_(std::move(grouping)), settings_(settings) {}

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator*) override {
    return std::make_unique<AddToTable>(add_table());
  }

  [[nodiscard]] std::unique_ptr<Scan> finish() override {
    if (tables_.empty()) add_table();
    std::ranges::sort(tables_, std::greater(), &GroupTable::size);
    const std::shared_ptr<GroupTable> all = std::move(tables_[0]);
    for (; tables_.size() > 1; tables_.pop_back()) all->merge(*tables_.back());
    all->flush();

    std::vector<DataType> types = grouping_.keys;
    for (const Grouping::Call& call : grouping_.calls) types.push_back(call.aggregate.result);
    return make_range_scan(all->size(), std::move(types),
                           [all](std::uint64_t first, std::size_t count, std::span<Column> out) {
                             all->read(first, count, out);
                           });
  }

 private:
  GroupTable& add_table() {
    return *tables_.emplace_back(std::make_unique<GroupTable>(grouping_, settings_));
  }

  Grouping grouping_;
  const Settings& settings_;
  std::vector<std::unique_ptr<GroupTable>> tables_;
};

}  // namespace

std::shared_ptr<BlockingStage> make_aggregation(Grouping grouping, const Settings& settings) {
  return std::make_shared<Aggregation>(std::move(grouping), settings);
}

}  // namespace tallystick
