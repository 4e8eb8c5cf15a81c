#include "exec/top_groups.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <deque>
#include <mutex>
#include <numeric>

#include "column/key_index.h"
#include "column/selection.h"
#include "exec/counting.h"
#include "exec/grouping.h"
#include "exec/key_hasher.h"
#include "exec/spool.h"

namespace tallystick {
namespace {

constexpr int kBucketBits = 16;
constexpr std::size_t kBuckets = 1 << kBucketBits;
/// Far more than totals of doubles can lose by rounding.
constexpr double kRoundingMargin = 1.001;

using Totals = Buffer<double>;

/// The total of the bucket with `rank` fuller ones before it.
double ranked(const Totals& totals, std::size_t rank) {
  Totals order;
  order.append(totals);
  std::ranges::nth_element(order, order.begin() + rank, std::greater());
  return order[rank];
}

double mean(const Totals& totals) { return std::reduce(totals.begin(), totals.end()) / kBuckets; }

/// Whether `count` buckets have more than `factor` times the mean.
bool stand_out(const Totals& totals, std::uint64_t count, double factor) {
  const double least = factor * mean(totals);
  return std::cmp_greater_equal(
      std::ranges::count_if(totals, [=](double total) { return total > least; }), count);
}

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
  [[nodiscard]] Totals totals() const {
    Totals all;
    all.assign(kBuckets, 0);
    for (const Totals& own : totals_) std::ranges::transform(own, all, all.begin(), std::plus());
    return all;
  }

  [[nodiscard]] std::size_t chosen_count() const {
    return std::max<std::size_t>(512, 8 * top_.count);
  }
  /// Before it starts, with the totals of all rows.
  void sift_by_known(const Totals& totals) {
    keeps_totals_ = false;
    sift_by(totals);
  }
  /// Only the first call of these two counts.
  void sift_by(const Totals& totals) {
    std::call_once(verdict_, [&] {
      is_chosen_.resize(kBuckets);
      std::ranges::transform(
          totals, is_chosen_.begin(),
          [least = ranked(totals, chosen_count())](double total) { return total > least; });
      state_ = State::kSifting;
    });
  }
  void take_all() {
    std::call_once(verdict_, [&] { state_ = State::kPlain; });
  }

  /// What no group exceeds whose rows were not all grouped.
  [[nodiscard]] double bound_of_others(const Totals& totals) const {
    double bound = 0;
    for (std::size_t i = 0; i < kBuckets; ++i)
      bound = std::max(bound, is_chosen_[i] != 0 ? 0 : totals[i]);
    return bound * kRoundingMargin;
  }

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
        add_to_totals(batch, hashes.data());
        if ((rows_ += batch.rows) >= next_look_) look();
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
    static std::size_t bucket_of(std::uint64_t hash) { return hash >> (64 - kBucketBits); }

    [[nodiscard]] bool has_few_entries() const {
      constexpr double kFewGroups = 4096;
      double groups = 1;
      for (const Vector& key : keys_.columns)
        groups *= key.has_dictionary() ? static_cast<double>(key.entry_count) : INFINITY;
      return groups <= kFewGroups;
    }

    void add_to_totals(const Batch& batch, const std::uint64_t* hashes) {
      const std::vector<std::size_t>& arguments = pass_.plan_.calls[pass_.top_.call].arguments;
      if (arguments.empty()) {
        weights_.resize(batch.rows, 1);
      } else {
        // By size, so that no sum can be left out that overflows or wraps around.
        to_doubles(
            flatten(batch.columns[arguments[0]], flat_),
            [](double value) { return std::abs(value); }, weights_);
      }
      totals_.resize(kBuckets, 0);
      in_turns(batch.rows,
               [=, totals = totals_.data(), weights = weights_.data()](std::size_t row) {
                 totals[bucket_of(hashes[row])] += weights[row];
               });
    }

    /// Whenever the rows have doubled.
    void look() {
      // The buckets of even groups differ by chance, and most of all while they have few rows.
      constexpr double kFactorToStart = 24;
      constexpr double kFactorToGoOn = 3;
      constexpr std::size_t kMostRowsPerBucket = 32;
      next_look_ = 2 * rows_;
      if (pass_.state_ == State::kSifting && !stand_out(totals_, pass_.top_.count, kFactorToGoOn))
        pass_.state_ = State::kAbandoned;
      if (pass_.state_ != State::kWatching) return;
      const std::size_t filled = kBuckets - std::ranges::count(totals_, 0.0);
      if (filled < kBuckets / 2) {
        if (rows_ >= kMostRowsPerBucket * std::max(filled, kBuckets / 8)) pass_.take_all();
        return;
      }
      // Behind a strict filter, a second reading would cost more than all the grouping.
      const bool is_dense =
          pass_.context_.monitor().rows_read - pass_.rows_read_before_ < 4 * pass_.watched_rows_;
      if (!is_dense || !stand_out(totals_, pass_.top_.count, kFactorToStart))
        return pass_.take_all();
      pass_.sift_by(totals_);
    }

    Pass& pass_;
    Totals& totals_;
    std::unique_ptr<Operator> next_;
    std::uint64_t rows_ = 0;
    std::uint64_t next_look_ = kBuckets / 2;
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
  std::deque<Totals> totals_;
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
      const Totals totals = pass_->totals();
      if (prove(totals)) return proven_->finish();
      if (ranked(totals, top_.count - 1) - mean(totals) > ranked(totals, pass_->chosen_count())) {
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
  bool prove(const Totals& totals) {
    const auto above =
        make_stage(false, [&, bound = pass_->bound_of_others(totals)](Operator* next) {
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
