#include "exec/sort.h"

#include <algorithm>
#include <deque>

#include "column/selection.h"
#include "formats/range_scan.h"

namespace tallystick {
namespace {

struct SortPlan {
  std::vector<DataType> types;
  std::vector<SortColumn> keys;
  std::uint64_t limit;
};

void gather(const RowStore& rows, std::span<const std::uint32_t> wanted, std::span<Column> out) {
  for (std::size_t i = 0; i < out.size(); ++i) out[i].gather(rows.columns()[i].view(), wanted);
}

class Collector final : public Operator {
 public:
  Collector(const SortPlan& plan, RowStore& rows)
      : plan_(plan), rows_(rows), rooms_(plan.types.size()) {}

  bool push(const Batch& batch) override {
    rows_.append(worst_kept_ ? contenders(batch) : batch);
    if (rows_.size() / 2 >= std::max<std::uint64_t>(plan_.limit, kBatchRows)) keep_best();
    return plan_.limit > 0;
  }

 private:
  const Batch& contenders(const Batch& batch) {
    sort_prefixes(flatten(batch.columns[plan_.keys[0].position], flat_), plan_.keys[0], prefixes_);
    flags_.resize(batch.rows);
    std::ranges::transform(prefixes_, flags_.begin(),
                           [worst = worst_kept_](UInt128 prefix) { return prefix <= worst; });
    selection_.choose(flags_);
    chosen_.rows = selection_.size();
    chosen_.columns.resize(rooms_.size());
    for (std::size_t i = 0; i < rooms_.size(); ++i)
      chosen_.columns[i] = selection_.apply(batch.columns[i], rooms_[i]);
    return chosen_;
  }

  void keep_best() {
    const Buffer<std::uint32_t> order = sorted_rows(rows_, plan_.keys);
    std::vector<Column> columns(plan_.types.size());
    gather(rows_, {order.data(), plan_.limit}, columns);
    Batch best{plan_.limit, {}};
    for (const Column& column : columns) best.columns.push_back(column.view());
    sort_prefixes(best.columns[plan_.keys[0].position].slice(best.rows - 1, 1), plan_.keys[0],
                  prefixes_);
    worst_kept_ = prefixes_[0];
    RowStore kept(plan_.types);
    kept.append(best);
    rows_ = std::move(kept);
  }

  const SortPlan& plan_;
  RowStore& rows_;
  std::optional<UInt128> worst_kept_;

  Column flat_;
  Buffer<UInt128> prefixes_;
  Buffer<std::uint8_t> flags_;
  Selection selection_;
  std::vector<Selection::Room> rooms_;
  Batch chosen_;
};

class Sort final : public BlockingStage {
 public:
  explicit Sort(SortPlan plan) : plan_(std::move(plan)) {}

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator*) override {
    return std::make_unique<Collector>(plan_, stores_.emplace_back(plan_.types));
  }

  [[nodiscard]] std::unique_ptr<Scan> finish() override {
    if (stores_.empty()) stores_.emplace_back(plan_.types);
    Batch batch;
    for (; stores_.size() > 1; stores_.pop_back()) {
      for (std::size_t first = 0; first < stores_.back().size(); first += batch.rows) {
        check_cancelled();
        stores_.back().read(first, batch);
        stores_[0].append(batch);
      }
    }
    order_ = sorted_rows(stores_[0], plan_.keys);
    return make_range_scan(std::min<std::uint64_t>(order_.size(), plan_.limit), plan_.types,
                           [this](std::uint64_t first, std::size_t count, std::span<Column> out) {
                             gather(stores_[0], {&order_[first], count}, out);
                           });
  }

 private:
  SortPlan plan_;
  std::deque<RowStore> stores_;
  Buffer<std::uint32_t> order_;
};

}  // namespace

std::shared_ptr<BlockingStage> make_sort(std::vector<DataType> types, std::vector<SortColumn> keys,
                                         std::optional<std::uint64_t> limit) {
  return std::make_shared<Sort>(
      SortPlan{std::move(types), std::move(keys), limit.value_or(UINT64_MAX)});
}

}  // namespace tallystick
