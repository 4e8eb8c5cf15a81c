#include "exec/bucket_counting.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <mutex>
#include <numeric>
#include <vector>
#include "exec/bins.h"
#include "exec/counting.h"
#include "exec/grouping.h"
#include "exec/slot_kernels.h"
#include "exec/workspace.h"

namespace tallystick {
namespace {

using Low = std::uint16_t;
constexpr int kLowBits = 16;
constexpr std::size_t kLows = 1 << kLowBits;
constexpr std::size_t kMostWideCodes = 1 << 24;
constexpr std::size_t kMostNarrowCodes = 1 << 10;
/// With fewer, an ordinary grouping stays in the cache.
constexpr std::size_t kFewestWideCodes = 1 << 12;

/// One thread's rows, by the high half of their wide key and then by their narrow one.
struct Buckets {
  explicit Buckets(MemoryBudget& budget) : memory(budget) {}

  MemoryBudget memory;
  Bins<Low> lows;
  Buffer<std::uint32_t> counts;  ///< Of further rows, by their only key.
};

/// What the threads share, and the scan of the result keeps.
struct Work {
  /// Overwrites the first columns with the keys of some rows of one bucket.
  void spell(std::size_t bucket, std::span<const Low> lows, std::span<Column> columns) const {
    const auto high = static_cast<Code>(bucket / kMostNarrowCodes << kLowBits);
    std::ranges::transform(lows, columns[wide].overwrite<Code>(lows.size()),
                           [=](Low low) { return high | low; });
    if (key_count == 2)
      std::fill_n(columns[1 - wide].overwrite<Code>(lows.size()), lows.size(),
                  bucket % kMostNarrowCodes);
  }

  std::size_t key_count;
  std::vector<DataType> result;
  std::size_t wide = 0;
  std::deque<Buckets> threads;
  std::vector<std::size_t> filled;  ///< The buckets that have rows.
};

class BucketScan final : public Scan {
 public:
  explicit BucketScan(std::shared_ptr<Work> work) : work_(std::move(work)) {}

  [[nodiscard]] std::size_t split_count() const override { return work_->filled.size(); }
  [[nodiscard]] std::unique_ptr<SplitReader> make_reader() override {
    return std::make_unique<Reader>(*work_);
  }

 private:
  class Reader final : public SplitReader {
   public:
    explicit Reader(const Work& work) : work_(work), columns_(columns_for(work.result)) {
      counts_.assign(kLows, 0);
    }

    bool read(std::size_t split, const BatchSink& sink) override {
      const std::size_t bucket = work_.filled[split];
      std::uint64_t* counts = counts_.data();
      used_.resize(kLows + 1);
      Low* next = used_.data();
      if (bucket % kMostNarrowCodes == 0) next = add_arrays(bucket / kMostNarrowCodes * kLows);
      for (const Buckets& own : work_.threads) {
        own.lows.for_each_chunk(bucket, [&](std::span<const Low> lows) {
          count_codes(lows, counts, is_new_.data());
          for (std::size_t row = 0; row < lows.size(); ++row) {
            *next = lows[row];
            next += is_new_[row];
          }
        });
      }
      for (std::span<const Low> rest(used_.data(), next); !rest.empty();
           rest = rest.subspan(batch_.rows)) {
        const std::span some = rest.first(std::min(rest.size(), kBatchRows));
        work_.spell(bucket, some, columns_);
        for (Column& column : std::span(columns_).subspan(work_.key_count))
          std::ranges::transform(some, column.overwrite<std::uint64_t>(some.size()),
                                 [=](Low low) { return counts[low]; });
        for (const Low low : some) counts[low] = 0;
        batch_.rows = some.size();
        view_columns(columns_, batch_);
        if (!sink(batch_)) return false;
      }
      return true;
    }

   private:
    /// Of the codes from `first` on. Lists those that have a count, and returns the end of the
    /// list.
    Low* add_arrays(std::size_t first) {
      std::uint64_t* counts = counts_.data();
      std::size_t end = 0;
      for (const Buckets& own : work_.threads) {
        if (own.counts.size() <= first) continue;
        const std::size_t size = std::min(kLows, own.counts.size() - first);
        std::transform(counts, counts + size, &own.counts[first], counts, std::plus());
        end = std::max(end, size);
      }
      Low* next = used_.data();
      for (std::size_t low = 0; low < end; ++low) {
        *next = low;
        next += counts[low] != 0 ? 1 : 0;
      }
      return next;
    }

    const Work& work_;
    Buffer<std::uint64_t> counts_;
    Buffer<std::uint8_t> is_new_{kBatchRows};
    Buffer<Low> used_;
    std::vector<Column> columns_;
    Batch batch_;
  };

  std::shared_ptr<Work> work_;
};

class BucketCounting final : public BlockingStage {
 public:
  BucketCounting(const AggregationPlan& plan, std::shared_ptr<BlockingStage> plain,
                 QueryContext& context, std::size_t sharers)
      : keys_(plan.keys),
        plain_(std::move(plain)),
        workspace_(context, context.settings().max_bytes_before_external_group_by, sharers) {
    work_->key_count = keys_.size();
    work_->result.resize(keys_.size(), TypeId::kUInt32);
    work_->result.resize(keys_.size() + plan.calls.size(), TypeId::kUInt64);
  }

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator*) override {
    return std::make_unique<Feeder>(*this);
  }

  [[nodiscard]] std::unique_ptr<Scan> finish() override {
    if (has_given_up_) {
      const std::unique_ptr<Operator> plain = plain_->make_operator(nullptr);
      for (Buckets& own : work_->threads) hand_over(own, *plain);
      return plain_->finish();
    }
    std::vector<std::size_t>& filled = work_->filled;
    for (const Buckets& own : work_->threads) {
      for (std::size_t bucket = 0; bucket < own.lows.size(); ++bucket) {
        if (own.lows.count_in(bucket) > 0) filled.push_back(bucket);
      }
      for (std::size_t first = 0; first < own.counts.size(); first += kLows)
        filled.push_back(first / kLows * kMostNarrowCodes);
    }
    std::ranges::sort(filled);
    filled.erase(std::ranges::unique(filled).begin(), filled.end());
    return std::make_unique<BucketScan>(std::move(work_));
  }

  [[nodiscard]] std::string remark() const override {
    return has_given_up_ ? plain_->remark() : "buckets of codes";
  }

 private:
  class Feeder final : public Operator {
   public:
    explicit Feeder(BucketCounting& stage)
        : stage_(stage),
          own_(stage.work_->threads.emplace_back(stage.workspace_.context().budget())),
          plain_(stage.plain_->make_operator(nullptr)) {}

    bool push(const Batch& batch) override {
      pick(batch, stage_.keys_, keys_);
      std::call_once(stage_.choice_, [&] { stage_.choose_wide_key(keys_); });
      if (!stage_.has_given_up_ && add()) return true;
      stage_.has_given_up_ = true;
      stage_.hand_over(own_, *plain_);
      return plain_->push(keys_);
    }

   private:
    /// False if the rows do not fit.
    bool add() {
      const std::size_t rows = keys_.rows;
      const std::size_t wide_key = stage_.work_->wide;
      const Code* wide = flatten(keys_.columns[wide_key], rooms_[0]).as<Code>();
      if (keys_.columns.size() == 1) zeros_.resize(rows, 0);
      const Code* narrow = keys_.columns.size() == 1
                               ? zeros_.data()
                               : flatten(keys_.columns[1 - wide_key], rooms_[1]).as<Code>();
      const Code greatest = least_and_greatest({wide, rows}).second;
      if (greatest >= kMostWideCodes ||
          least_and_greatest({narrow, rows}).second >= kMostNarrowCodes ||
          own_.memory.used() > stage_.workspace_.share())
        return false;
      const BudgetScope scope(own_.memory);
      rows_ += rows;
      if (keys_.columns.size() == 1 && is_worth_an_array(greatest + 1)) {
        own_.counts.resize(std::max<std::size_t>(own_.counts.size(), greatest + 1), 0);
        in_turns(rows, [=, counts = own_.counts.data()](std::size_t row) { ++counts[wide[row]]; });
        return true;
      }
      own_.lows.grow_to(((greatest >> kLowBits) + 1) * kMostNarrowCodes);
      own_.lows.add(
          rows,
          [=](std::size_t row) { return (wide[row] >> kLowBits) * kMostNarrowCodes + narrow[row]; },
          [=](std::size_t row) { return static_cast<Low>(wide[row]); });
      return true;
    }

    /// One that stays in the cache, and has rows enough to be cleared and read for.
    [[nodiscard]] bool is_worth_an_array(std::size_t codes) const {
      constexpr std::size_t kLargestArray = 1 << 20;
      return rows_ <= UINT32_MAX &&
             codes <= std::min({kLargestArray, 8 * rows_, stage_.workspace_.share() / 16});
    }

    BucketCounting& stage_;
    Buckets& own_;
    std::unique_ptr<Operator> plain_;
    Batch keys_;
    std::array<Column, 2> rooms_;
    Buffer<Code> zeros_;
    std::size_t rows_ = 0;
  };

  void choose_wide_key(const Batch& keys) {
    const auto width = [](const Vector& key) -> std::size_t {
      return key.has_dictionary() ? key.entry_count
                                  : least_and_greatest({key.as<Code>(), key.size}).second;
    };
    work_->wide = std::ranges::max_element(keys.columns, {}, width) - keys.columns.begin();
    has_given_up_ = width(keys.columns[work_->wide]) < kFewestWideCodes;
  }

  void hand_over(Buckets& own, Operator& plain) const {
    if (own.lows.size() == 0 && own.counts.empty()) return;
    std::vector<Column> columns = columns_for(std::span(work_->result).first(keys_.size()));
    const auto push = [&] {
      check_cancelled();
      Batch batch{columns[0].size()};
      view_columns(columns, batch);
      if (batch.rows > 0) plain.push(batch);
      columns[0].clear();
    };
    const Bins<Low> bins = std::exchange(own.lows, {});
    for (std::size_t bucket = 0; bucket < bins.size(); ++bucket) {
      bins.for_each_chunk(bucket, [&](std::span<const Low> lows) {
        work_->spell(bucket, lows, columns);
        push();
      });
    }
    const Buffer<std::uint32_t> counts = std::move(own.counts);
    for (Code code = 0; code < counts.size(); ++code) {
      for (std::uint32_t left = counts[code]; left > 0; --left) {
        columns[0].push(code);
        if (columns[0].size() == kBatchRows) push();
      }
    }
    push();
  }

  std::vector<std::size_t> keys_;
  std::shared_ptr<BlockingStage> plain_;
  Workspace workspace_;
  std::shared_ptr<Work> work_ = std::make_shared<Work>();
  std::once_flag choice_;
  std::atomic<bool> has_given_up_ = false;
};

}  // namespace

bool counts_codes(const AggregationPlan& plan) {
  const auto is_code = [&](std::size_t key) { return plan.input[key] == code_type(); };
  const auto counts = [](const AggregationPlan::Call& call) {
    return call.arguments.empty() && call.aggregate.takes_summaries &&
           call.aggregate.result == TypeId::kUInt64;
  };
  return !plan.keys.empty() && plan.keys.size() <= 2 && std::ranges::all_of(plan.keys, is_code) &&
         std::ranges::all_of(plan.calls, counts);
}

DataType code_type() {
  DataType type = TypeId::kUInt32;
  type.low_cardinality = true;
  return type;
}

std::shared_ptr<BlockingStage> make_bucket_counting(
    const AggregationPlan& plan, QueryContext& context, std::size_t sharers,
    const std::function<std::shared_ptr<BlockingStage>(const AggregationPlan&)>& make_plain) {
  AggregationPlan over_keys = plan;
  over_keys.input.assign(plan.keys.size(), code_type());
  std::iota(over_keys.keys.begin(), over_keys.keys.end(), 0);
  return std::make_shared<BucketCounting>(plan, make_plain(over_keys), context, sharers);
}

}  // namespace tallystick
