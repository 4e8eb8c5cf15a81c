#include "formats/gate.h"

namespace tallystick {

namespace {

/// The filter itself will compute them again, so they must be single calls on a column.
void add_cheap_parts(const ExpressionPtr& condition, const ScanRequest& request,
                     std::vector<ExpressionPtr>& parts) {
  if (condition->is_call_of("and")) {
    for (const ExpressionPtr& operand : condition->arguments)
      add_cheap_parts(operand, request, parts);
    return;
  }
  constexpr std::size_t kMostParts = 8;
  if (condition->arguments.empty() || condition->may_fail || parts.size() == kMostParts) return;
  const Expression& subject = *condition->arguments[0];
  const bool only_compares = condition->name == "equals" || condition->name == "in" ||
                             subject.type.physical() != Physical::kString;
  if (subject.is_column() && only_compares && std::ranges::count(request.ids, subject.column) > 0 &&
      std::ranges::all_of(std::span(condition->arguments).subspan(1), &Expression::is_literal))
    parts.push_back(condition);
}

}  // namespace

Gate::Gate(const ScanRequest& request) : is_used_(request.ids.size()) {
  if (request.filter) add_cheap_parts(request.filter, request, conditions_);
  for (const ExpressionPtr& condition : conditions_)
    is_used_[std::ranges::find(request.ids, condition->arguments[0]->column) -
             request.ids.begin()] = true;
  if (!conditions_.empty() && std::ranges::count(is_used_, false) > 0)
    evaluator_.emplace(conditions_, request.ids);
  if (!evaluator_) is_used_.assign(is_used_.size(), true);
}

bool Gate::may_pass(const Batch& batch) {
  constexpr std::size_t kLongestPause = 256;
  if (!evaluator_ || paused_++ < pause_ / 4) return true;
  paused_ = 0;
  for (const Vector& truths : evaluator_->evaluate(batch).columns) {
    selection_.choose_true(truths);
    if (selection_.size() > 0) continue;
    pause_ = 0;
    return false;
  }
  pause_ = std::min(pause_ + pause_ / 2 + 1, kLongestPause);
  return true;
}

}  // namespace tallystick
