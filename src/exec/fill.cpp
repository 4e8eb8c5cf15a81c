#include "exec/fill.h"

#include <cmath>

#include "column/encoding.h"
#include "functions/evaluator.h"

namespace tallystick {

namespace {

using Row = std::vector<Value>;

/// NULL and NaN have no place among the steps.
bool is_gap(const Value& value) {
  const auto* real = std::get_if<double>(&value);
  return is_null(value) || (real != nullptr && std::isnan(*real));
}

/// Computes an expression of one row.
class RowEvaluator {
 public:
  RowEvaluator(const ExpressionPtr& expression, const FillPlan& plan)
      : evaluator_({&expression, 1}, plan.layout), row_(plan.types) {}

  Value of(const Row& row) {
    row_.clear();
    row_.append_row(row);
    row_.read(0, batch_);
    return evaluator_.evaluate(batch_).columns[0].value(0);
  }

 private:
  Evaluator evaluator_;
  RowStore row_;
  Batch batch_;
};

class Fill final : public Operator {
 public:
  Fill(const FillPlan& plan, Operator& next)
      : plan_(plan), next_(next), step_(plan.next, plan), rows_(plan.types) {
    for (const DataType& type : plan.types) defaults_.push_back(default_value(type));
    for (const auto& [column, value] : plan.interpolated) interpolators_.emplace_back(value, plan);
    if (plan.groups.empty()) start_group(defaults_);
  }

  bool push(const Batch& batch) override {
    Row row(batch.columns.size());
    for (std::size_t i = 0; i < batch.rows && wants_more_; ++i) {
      std::ranges::transform(batch.columns, row.begin(),
                             [i](const Vector& column) { return column.value(i); });
      if (!is_in_group(row)) {
        end_group();
        start_group(row);
      }
      const Value& key = row[plan_.key];
      if (!is_gap(key)) {
        if (!has_begun_ && is_null(plan_.from)) due_ = key;
        has_begun_ = true;
        fill_before(key);
        if (due_ == key) advance(row);
      } else if (!plan_.nulls_first) {
        end_group();
      }
      add(row);
    }
    return flush();
  }

  void finish() override {
    end_group();
    flush();
  }

 private:
  [[nodiscard]] bool comes_before(const Value& left, const Value& right) const {
    return plan_.descending ? right < left : left < right;
  }

  [[nodiscard]] bool is_in_group(const Row& row) const {
    return !last_.empty() && std::ranges::all_of(plan_.groups, [&](std::size_t i) {
      return row[i] == defaults_[i] ||
             (is_gap(row[i]) && is_gap(defaults_[i]) && row[i].index() == defaults_[i].index());
    });
  }

  void start_group(const Row& row) {
    for (const std::size_t i : plan_.groups) defaults_[i] = row[i];
    last_ = defaults_;
    due_ = plan_.from;
    has_begun_ = false;
  }

  void end_group() {
    if (!is_null(plan_.to)) fill_before(plan_.to);
  }

  void fill_before(const Value& end) {
    while (wants_more_ && !is_null(due_) && comes_before(due_, end) &&
           (is_null(plan_.to) || comes_before(due_, plan_.to))) {
      Row row = defaults_;
      row[plan_.key] = due_;
      for (std::size_t i = 0; i < interpolators_.size(); ++i)
        row[plan_.interpolated[i].first] = interpolators_[i].of(last_);
      advance(row);
      add(row);
    }
  }

  /// The steps end where their type does.
  void advance(const Row& row) {
    try {
      due_ = step_.of(row);
    } catch (const RowError&) {
      due_ = {};
    }
    if (!comes_before(row[plan_.key], due_)) due_ = {};
  }

  void add(const Row& row) {
    last_ = row;
    rows_.append_row(row);
    if (rows_.size() == kBatchRows) flush();
  }

  bool flush() {
    check_cancelled();
    rows_.read(0, batch_);
    wants_more_ = wants_more_ && (batch_.rows == 0 || next_.push(batch_));
    rows_.clear();
    return wants_more_;
  }

  const FillPlan& plan_;
  Operator& next_;
  RowEvaluator step_;
  std::deque<RowEvaluator> interpolators_;
  Row defaults_;  ///< With the values of the group.
  Row last_;
  Value due_;  ///< The next key of the steps, or NULL.
  bool has_begun_ = false;
  bool wants_more_ = true;
  RowStore rows_;
  Batch batch_;
};

}  // namespace

std::shared_ptr<Stage> make_fill(FillPlan plan) {
  return make_stage(true, [plan = std::move(plan)](Operator* next) {
    return std::make_unique<Fill>(plan, *next);
  });
}

}  // namespace tallystick
