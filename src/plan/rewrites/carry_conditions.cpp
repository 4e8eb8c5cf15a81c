// Finds the conditions that all rows of one side of a join meet, wherever within it they stand, and
// restricts the other side by those that are on a key.

#include "plan/conditions.h"
#include "plan/optimiser.h"

namespace tallystick {
namespace {

using Conjuncts = std::vector<ExpressionPtr>;

/// Restates them over the new columns, and drops those that need any other.
void restate(Conjuncts& conjuncts, std::span<const Computed> columns) {
  ExpressionMap<ExpressionPtr> by_value;
  std::set<ColumnId> ids;
  for (const auto& [column, value] : columns) {
    if (value->is_literal() || value->is_random) continue;
    by_value[value] = column;
    ids.insert(column->column);
  }
  for (ExpressionPtr& conjunct : conjuncts) {
    conjunct = substitute(conjunct, [&](const ExpressionPtr& part) {
      const auto found = by_value.find(part);
      return found != by_value.end() ? found->second : nullptr;
    });
  }
  std::erase_if(conjuncts,
                [&](const ExpressionPtr& conjunct) { return !uses_only(*conjunct, ids); });
}

/// What holds for all rows of `plan`.
Conjuncts known_of(const Plan& plan) {
  if (plan.inputs.empty() || std::holds_alternative<UnionStep>(plan.step) ||
      std::holds_alternative<FillStep>(plan.step))
    return {};
  Conjuncts known = known_of(plan.inputs[0]);
  if (const auto* filter = std::get_if<FilterStep>(&plan.step)) {
    add_conjuncts(filter->condition, known);
  } else if (const auto* projection = std::get_if<ProjectStep>(&plan.step)) {
    restate(known, projection->columns);
  } else if (const auto* aggregation = std::get_if<AggregateStep>(&plan.step)) {
    std::vector<Computed> keys =
        aggregation->sets.empty() ? aggregation->keys : std::vector<Computed>();
    std::erase_if(keys, [](const Computed& key) { return !is_same_when_equal(key.value->type); });
    restate(known, keys);
  } else if (const auto* join = std::get_if<JoinStep>(&plan.step)) {
    if (join->keeps_right) known.clear();
    std::vector<Computed> merged;
    for (const JoinStep::Key& key : join->keys) {
      if (key.column) merged.push_back({key.column, key.left});
    }
    Conjuncts more = known;
    restate(more, merged);
    known.insert(known.end(), more.begin(), more.end());
    more = join->keeps_left ? Conjuncts() : known_of(plan.inputs[1]);
    known.insert(known.end(), more.begin(), more.end());
  }
  constexpr std::size_t kMostKnown = 100;
  std::erase_if(known, [](const ExpressionPtr& conjunct) {
    return conjunct->is_literal() || conjunct->is_random;
  });
  known.resize(std::min(known.size(), kMostKnown));
  return known;
}

class Carrier {
 public:
  explicit Carrier(const Settings& settings) : settings_(settings) {}

  void visit(Plan& plan) {
    for (Plan& input : plan.inputs) visit(input);
    const auto* join = std::get_if<JoinStep>(&plan.step);
    if (join == nullptr || join->matches == JoinMatches::kFirstOnce) return;
    for (const std::size_t from : {0, 1}) {
      if (carry(*join, plan.inputs[from], plan.inputs[1 - from], from == 0))
        visit(plan.inputs[1 - from]);
    }
  }

 private:
  static constexpr std::size_t kMostCopies = 200;

  /// Returns whether it added a condition.
  bool carry(const JoinStep& join, const Plan& from, Plan& to, bool is_from_left) {
    check_cancelled();
    const Conjuncts there = known_of(to);
    const std::size_t before = copies_.size();
    for (const ExpressionPtr& conjunct : known_of(from)) {
      const ExpressionPtr copy = carried_across(conjunct, join, is_from_left, settings_);
      if (!copy || copies_.size() == kMostCopies ||
          std::ranges::any_of(there, std::bind_front(SameExpression(), copy)))
        continue;
      if (copies_.emplace(copy, true).second) push_filter(copy, to, settings_);
    }
    return copies_.size() > before;
  }

  const Settings& settings_;
  ExpressionMap<bool> copies_;
};

}  // namespace

void carry_conditions(Query& query, BindContext& context) {
  Carrier(context.settings()).visit(query.plan);
}

}  // namespace tallystick
