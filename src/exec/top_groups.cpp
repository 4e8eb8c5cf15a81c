#include "exec/top_groups.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <deque>
#include <mutex>
#include <optional>

#include "column/key_index.h"
#include "column/selection.h"
#include "exec/bucket_totals.h"
#include "exec/counting.h"
#include "exec/grouping.h"
#include "exec/key_hasher.h"
#include "exec/spool.h"

namespace tallystick {
namespace {

/// A vector of numbers as doubles. NULL and NaN give 0.
template <typename Change>
void to_doubles(const Vector flat, Change change, Buffer<double>& out) {
  out.resize(flat.size);
  dispatch_number(flat.physical, [=, doubles = out.data()]<typename T>() {
    for (std::size_t row = 0; row < flat.size; ++row) {
      const T value = flat.as<T>()[row];
      doubles[row] =
          flat.is_null(row) || std::isnan(value) ? 0 : change(static_cast<double>(value));
    }
  });
}

/// One reading of the input, into a grouping of its own.
class Pass final : public Stage {
 public:
  enum class State : std::uint8_t {
    kWatching,   ///< All rows are grouped, and added to the totals.
    kSifting,    ///< Only those of the chosen buckets are grouped.
    kPlain,      ///< All rows are grouped, and the totals are dropped.
    kAbandoned,  ///< It has stopped, since it could not end with a proof.
  };

  Pass(const AggregationPlan& plan, TopGroups top, QueryContext& context)
      : plan_(plan), top_(top), context_(context), grouping_(make_aggregation(plan, context)) {}

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator*) override {
    if (totals_.empty()) rows_read_before_ = context_.monitor().rows_read;
    return std::make_unique<Sieve>(*this);
  }

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] BlockingStage& grouping() const { return *grouping_; }

  /// Of all threads.
  [[nodiscard]] BucketTotals totals() const {
    BucketTotals all;
    for (const std::optional<BucketTotals>& own : totals_) {
      if (own) all.add(*own);
    }
    return all;
  }

  /// Before it starts, with the totals of all rows.
  void sift_by_known(const BucketTotals& totals) {
    keeps_totals_ = false;
    sift_by(totals);
  }
  /// Only the first call of these two counts.
  void sift_by(const BucketTotals& totals) {
    std::call_once(verdict_, [&] {
      is_chosen_ = totals.choose(top_.count);
      state_ = State::kSifting;
    });
  }
  void take_all() {
    std::call_once(verdict_, [&] { state_ = State::kPlain; });
  }

  [[nodiscard]] std::span<const std::uint8_t> is_chosen() const { return is_chosen_; }

 private:
  class Sieve final : public Operator {
   public:
    explicit Sieve(Pass& pass)
        : pass_(pass),
          totals_(pass.totals_.emplace_back()),
          next_(pass.grouping_->make_operator(nullptr)) {}

    bool push(const Batch& batch) override {
      pick(batch, pass_.plan_.keys, keys_);
      if (rows_ == 0 && has_few_entries()) pass_.take_all();
      const State state = pass_.state_;
      if (state == State::kPlain) return next_->push(batch);
      const std::span<const std::uint64_t> hashes = hasher_.hash(keys_.columns, batch.rows);
      if (state == State::kWatching) pass_.watched_rows_ += batch.rows;
      if (pass_.keeps_totals_) {
        BucketTotals& totals = totals_ ? *totals_ : totals_.emplace();
        add(batch, hashes.data(), totals);
        rows_ += batch.rows;
        if (rows_ >= next_look_) look(totals);
      }
      if (state == State::kWatching) return next_->push(batch);

      flags_.resize(batch.rows);
      std::ranges::transform(hashes, flags_.begin(),
                             [is_chosen = pass_.is_chosen_.data()](std::uint64_t hash) {
                               return is_chosen[bucket_of(hash)];
                             });
      selection_.choose(flags_);
      if (selection_.size() > 0) next_->push(selection_.apply(batch, chosen_));
      return pass_.state_ != State::kAbandoned;
    }

   private:
    static std::size_t bucket_of(std::uint64_t hash) { return hash >> (64 - BucketTotals::kBits); }

    [[nodiscard]] bool has_few_entries() const {
      constexpr double kFewGroups = 4096;
      double groups = 1;
      for (const Vector& key : keys_.columns)
        groups *= key.has_dictionary() ? static_cast<double>(key.entry_count) : INFINITY;
      return groups <= kFewGroups;
    }

    void add(const Batch& batch, const std::uint64_t* hashes, BucketTotals& own) {
      const std::vector<std::size_t>& arguments = pass_.plan_.calls[pass_.top_.call].arguments;
      if (arguments.empty()) {
        weights_.resize(batch.rows, 1);
      } else {
        // By size, so that no sum can be left out that overflows or wraps around.
        to_doubles(
            flatten(batch.columns[arguments[0]], flat_),
            [](double value) { return std::abs(value); }, weights_);
      }

      in_turns(batch.rows, [=, totals = own.data(), weights = weights_.data()](std::size_t row) {
        totals[bucket_of(hashes[row])] += weights[row];
      });
    }

    /// Whenever the rows have doubled.
    void look(const BucketTotals& totals) {
      constexpr std::size_t kBuckets = BucketTotals::kCount;
      constexpr std::size_t kMostRowsPerBucket = 32;
      next_look_ = 2 * rows_;
      if (pass_.state_ == State::kSifting && !totals.goes_on_well(pass_.top_.count))
        pass_.state_ = State::kAbandoned;
      if (pass_.state_ != State::kWatching) return;
      const std::size_t filled = totals.filled();
      if (filled < kBuckets / 2) {
        if (rows_ >= kMostRowsPerBucket * std::max(filled, kBuckets / 8)) pass_.take_all();
        return;
      }
      // Behind a strict filter, a second reading would cost more than all the grouping.
      const bool is_dense =
          pass_.context_.monitor().rows_read - pass_.rows_read_before_ < 4 * pass_.watched_rows_;
      if (!is_dense || !totals.starts_well(pass_.top_.count)) return pass_.take_all();
      pass_.sift_by(totals);
    }

    Pass& pass_;
    std::optional<BucketTotals>& totals_;
    std::unique_ptr<Operator> next_;
    std::uint64_t rows_ = 0;
    std::uint64_t next_look_ = BucketTotals::kCount / 2;
    KeyHasher hasher_{UINT64_MAX};
    Batch keys_;
    Column flat_;
    Buffer<double> weights_;
    Buffer<std::uint8_t> flags_;
    Selection selection_;
    Selection::BatchRoom chosen_;
  };

  const AggregationPlan& plan_;
  TopGroups top_;
  QueryContext& context_;
  std::shared_ptr<BlockingStage> grouping_;
  std::deque<std::optional<BucketTotals>> totals_;
  std::atomic<State> state_ = State::kWatching;
  std::once_flag verdict_;
  Buffer<std::uint8_t> is_chosen_;
  bool keeps_totals_ = true;
  std::uint64_t rows_read_before_ = 0;
  std::atomic<std::uint64_t> watched_rows_ = 0;
};

/// Passes on the rows in which a column exceeds a bound.
class Exceeding final : public Operator {
 public:
  Exceeding(std::size_t column, double bound, Operator& next)
      : column_(column), bound_(bound), next_(next) {}

  bool push(const Batch& batch) override {
    to_doubles(flatten(batch.columns[column_], flat_), std::identity(), values_);
    flags_.resize(batch.rows);
    std::ranges::transform(values_, flags_.begin(), [&](double value) { return value > bound_; });
    selection_.choose(flags_);
    return selection_.size() == 0 || next_.push(selection_.apply(batch, chosen_));
  }

 private:
  std::size_t column_;
  double bound_;
  Operator& next_;
  Column flat_;
  Buffer<double> values_;
  Buffer<std::uint8_t> flags_;
  Selection selection_;
  Selection::BatchRoom chosen_;
};

class TopAggregation final : public BlockingStage {
 public:
  TopAggregation(AggregationPlan plan, TopGroups top, Pipeline input, QueryContext& context)
      : plan_(std::move(plan)),
        top_(top),
        input_(std::move(input)),
        context_(context),
        pass_(std::make_shared<Pass>(plan_, top, context)) {}

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator* next) override {
    return pass_->make_operator(next);
  }

  [[nodiscard]] std::unique_ptr<Scan> finish() override {
    using enum Pass::State;
    if (pass_->state() == kSifting) {
      const BucketTotals totals = pass_->totals();
      if (prove(totals)) return proven_->finish();
      if (totals.ends_well(top_.count)) {
        read_again([&](Pass& pass) { pass.sift_by_known(totals); });
        if (prove(totals)) return proven_->finish();
      }
    }
    if (pass_->state() == kSifting || pass_->state() == kAbandoned) read_again(&Pass::take_all);
    return pass_->grouping().finish();
  }

  [[nodiscard]] std::string remark() const override {
    return fmt::format("{}{}{}", proven_ ? "only the fullest buckets, " : "",
                       passes_ > 1 ? fmt::format("{} passes, ", passes_) : "",
                       pass_->grouping().remark());
  }

 private:
  void read_again(const std::function<void(Pass&)>& prepare) {
    ++passes_;
    pass_ = std::make_shared<Pass>(plan_, top_, context_);
    prepare(*pass_);
    Pipeline again = input_;
    again.steps.push_back({"", pass_});
    run_pipeline(again, context_);
  }

  /// Keeps the groups that exceed all that were left out, if they are enough. Those are whole.
  bool prove(const BucketTotals& totals) {
    const auto above =
        make_stage(false, [&, bound = totals.bound_without(pass_->is_chosen())](Operator* next) {
          return std::make_unique<Exceeding>(plan_.keys.size() + top_.call, bound, *next);
        });
    const auto kept = std::make_shared<Spool>(Grouping(plan_, false).result_types(),
                                              std::make_shared<Workspace>(context_, 0, 1));
    try {
      run_pipeline(
          {"", [&] { return pass_->grouping().finish(); }, false, {{"", above}, {"", kept}}},
          context_);
    } catch (const Error& error) {
      // Some rows of a group may overflow a sum though all of them do not. The last pass will tell.
      if (error.code() != ErrorCode::kOutOfRange && error.code() != ErrorCode::kDecimalOverflow)
        throw;
      return false;
    }
    if (kept->rows() >= top_.count) proven_ = kept;
    return proven_ != nullptr;
  }

  AggregationPlan plan_;
  TopGroups top_;
  Pipeline input_;
  QueryContext& context_;
  std::shared_ptr<Pass> pass_;
  int passes_ = 1;
  std::shared_ptr<Spool> proven_;
};

}  // namespace

std::shared_ptr<BlockingStage> make_top_aggregation(const AggregationPlan& plan, TopGroups top,
                                                    Pipeline input, QueryContext& context) {
  return std::make_shared<TopAggregation>(plan, top, std::move(input), context);
}

}  // namespace tallystick
