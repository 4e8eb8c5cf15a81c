// Moves each part of a filter as far down as it keeps its meaning, and copies one on a join's key
// to the other side. A part that may fail never moves to where it would see other values.

#include <algorithm>

#include "column/encoding.h"
#include "plan/conditions.h"
#include "plan/optimiser.h"

namespace tallystick {
namespace {

using Conjuncts = std::vector<ExpressionPtr>;

/// Sorts the conjuncts above one step into those that stay, and those for each of its inputs.
struct Mover {
  Plan& plan;
  const Settings& settings;
  Conjuncts above;
  std::vector<Conjuncts> below = std::vector<Conjuncts>(plan.inputs.size());

  /// Takes those for which `moves` returns true.
  template <typename Moves>
  void take(Moves moves) {
    // What stays may be what keeps a later one from failing.
    Conjuncts staying;
    for (const ExpressionPtr& conjunct : above) {
      if (conjunct->is_random || (conjunct->may_fail && !staying.empty()) || !moves(conjunct))
        staying.push_back(conjunct);
    }
    above = std::move(staying);
  }

  /// Moves to the only input those that can be written in these values.
  void take_through(const ColumnValues& values) {
    take([&](const ExpressionPtr& conjunct) {
      const ExpressionPtr lower = written_out(conjunct, values);
      if (lower) below[0].push_back(lower);
      return lower != nullptr;
    });
  }

  void operator()(const ProjectStep& projection) { take_through(values_of(projection.columns)); }

  void operator()(const SortStep&) { std::swap(above, below[0]); }

  void operator()(const AggregateStep& aggregation) {
    if (aggregation.keys.empty() || !aggregation.sets.empty()) return;
    ColumnValues values;
    for (const Computed& key : aggregation.keys) {
      if (is_same_when_equal(key.value->type)) values[key.column->column] = key.value;
    }
    take_through(values);
  }

  void operator()(const WindowStep& window) {
    ColumnValues values;
    for (const ExpressionPtr& key : window.partition) {
      if (key->is_column() && is_same_when_equal(key->type)) values[key->column] = key;
    }
    take_through(values);
  }

  void operator()(const UnnestStep&) {
    const std::set<ColumnId> columns = plan.inputs[0].columns();
    take([&](const ExpressionPtr& conjunct) {
      if (conjunct->may_fail || !uses_only(*conjunct, columns)) return false;
      below[0].push_back(conjunct);
      return true;
    });
  }

  void operator()(const UnionStep& all) {
    std::vector<ColumnValues> values(below.size());
    for (const UnionStep::Output& output : all.outputs) {
      for (std::size_t i = 0; i < values.size(); ++i)
        values[i][output.column->column] = output.values[i];
    }
    constexpr std::size_t kMostCopiedParts = 100'000;
    std::size_t parts = 0;
    take([&](const ExpressionPtr& conjunct) {
      const std::size_t more = conjunct->size * values.size();
      if (parts + more > kMostCopiedParts) return false;
      parts += more;
      Conjuncts lower;
      for (const ColumnValues& own : values) lower.push_back(written_out(conjunct, own));
      if (std::ranges::count(lower, nullptr) > 0) return false;
      for (std::size_t i = 0; i < lower.size(); ++i) below[i].push_back(lower[i]);
      return true;
    });
  }

  /// Whether no row passes in which these columns have their defaults, as in an outer join.
  [[nodiscard]] bool rejects_missing(const std::set<ColumnId>& side) const {
    return std::ranges::any_of(above, [&](const ExpressionPtr& conjunct) {
      ColumnValues defaults;
      for_each_column(*conjunct, [&](const Expression& column) {
        if (side.contains(column.column))
          defaults[column.column] = make_literal(default_value(column.type), column.type);
      });
      const ExpressionPtr result = written_out(conjunct, defaults);
      return result && is_never_true(*result);
    });
  }

  void operator()(JoinStep& join) {
    if (join.matches == JoinMatches::kFirstOnce) return;
    const JoinSides sides(plan);
    const bool pairs_all = join.matches == JoinMatches::kAll;
    if (pairs_all && rejects_missing(sides.right)) join.keeps_left = false;
    if (pairs_all && rejects_missing(sides.left)) join.keeps_right = false;
    const bool is_inner = pairs_all && !join.keeps_left && !join.keeps_right;
    // Whether a side's rows may be dropped for a condition on the result, and on a pair.
    const std::array<bool, 2> filters_result = {!join.keeps_right, !join.keeps_left && pairs_all};
    const std::array<bool, 2> filters_pairs = {
        !join.keeps_left, !join.keeps_right && join.matches != JoinMatches::kNearest};
    const auto side_of = [&](const ExpressionPtr& conjunct, std::array<bool, 2> may) -> Conjuncts* {
      if (conjunct->may_fail || conjunct->is_random) return nullptr;
      if (may[0] && uses_only(*conjunct, sides.left)) return below.data();
      return may[1] && uses_only(*conjunct, sides.right) ? &below[1] : nullptr;
    };
    const auto move = [&](const ExpressionPtr& conjunct, std::array<bool, 2> may) {
      Conjuncts* side = side_of(conjunct, may);
      if (side != nullptr) side->push_back(conjunct);
      return side != nullptr;
    };
    std::erase_if(join.conditions,
                  [&](const ExpressionPtr& conjunct) { return move(conjunct, filters_pairs); });

    // The columns of USING, as each side has them.
    std::array<ColumnValues, 2> merged;
    for (const JoinStep::Key& key : join.keys) {
      if (!key.column || !is_same_when_equal(key.column->type)) continue;
      merged[0][key.column->column] = key.left;
      merged[1][key.column->column] = key.right;
    }
    take([&](const ExpressionPtr& conjunct) {
      if (move(conjunct, filters_result)) return true;
      if (conjunct->may_fail) return false;
      const std::array both = {written_out(conjunct, merged[0]), written_out(conjunct, merged[1])};
      if (both[0] && both[1] && !both[0]->may_fail && !both[1]->may_fail) {
        for (std::size_t i = 0; i < 2; ++i) below[i].push_back(both[i]);
        return true;
      }
      std::set<ColumnId> columns = sides.left;
      columns.insert(sides.right.begin(), sides.right.end());
      if (!is_inner || !uses_only(*conjunct, columns)) return false;
      add_join_condition(conjunct, sides, settings, join);
      return true;
    });
    carry_across(join);
  }

  /// A row whose key fails one side's condition can have no pair on the other.
  void carry_across(const JoinStep& join) {
    const std::vector<Conjuncts> given = below;
    for (std::size_t i = 0; i < 2; ++i) {
      for (const ExpressionPtr& conjunct : given[i]) {
        const ExpressionPtr copy = carried_across(conjunct, join, i == 0, settings);
        const auto is_copy = [&](const ExpressionPtr& known) {
          return same_expression(*known, *copy);
        };
        if (copy && std::ranges::none_of(below[1 - i], is_copy)) below[1 - i].push_back(copy);
      }
    }
  }

  void operator()(const auto&) {}
};

/// One that may fail gets a step of its own, since AND does not guard against a NULL before it. So
/// does one that is costly, after the cheap ones, so that it sees fewer rows.
void add_filters(Plan& plan, Conjuncts conjuncts, const Settings& settings) {
  std::stable_partition(conjuncts.begin(), std::ranges::find_if(conjuncts, &Expression::may_fail),
                        [](const ExpressionPtr& conjunct) { return !is_costly(*conjunct); });
  constexpr std::size_t kMostSteps = 8;
  constexpr std::size_t kMostParts = 100'000;
  Conjuncts together;
  std::size_t steps = 0;
  std::size_t parts = 0;
  for (const ExpressionPtr& conjunct : conjuncts) {
    parts += conjunct->size;
    if (!together.empty() &&
        (((conjunct->may_fail || is_costly(*conjunct)) && ++steps < kMostSteps) ||
         parts > kMostParts)) {
      plan.add(FilterStep{conjunction(std::exchange(together, {}), settings)});
      parts = conjunct->size;
    }
    together.push_back(conjunct);
  }
  if (!together.empty()) plan.add(FilterStep{conjunction(std::move(together), settings)});
}

void push(Plan& plan, Conjuncts conjuncts, const Settings& settings) {
  while (const auto* filter = std::get_if<FilterStep>(&plan.step)) {
    Conjuncts own;
    add_conjuncts(filter->condition, own);
    conjuncts.insert(conjuncts.begin(), own.begin(), own.end());
    plan.drop_step();
  }
  Mover mover{plan, settings, std::move(conjuncts)};
  std::visit(mover, plan.step);
  for (std::size_t i = 0; i < plan.inputs.size(); ++i)
    push(plan.inputs[i], std::move(mover.below[i]), settings);
  add_filters(plan, mover.above, settings);
}

}  // namespace

void push_filters(Query& query, BindContext& context) { push(query.plan, {}, context.settings()); }

void push_filter(const ExpressionPtr& condition, Plan& plan, const Settings& settings) {
  push(plan, {condition}, settings);
}

}  // namespace tallystick
