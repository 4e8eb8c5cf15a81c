#pragma once

#include <set>
#include <unordered_map>
#include <vector>

#include "plan/plan.h"

namespace tallystick {

/// Adds the operands of an AND, or else the condition itself.
void add_conjuncts(const ExpressionPtr& condition, std::vector<ExpressionPtr>& conjuncts);
/// Null if there are none.
[[nodiscard]] ExpressionPtr conjunction(std::vector<ExpressionPtr> conjuncts,
                                        const Settings& settings);

[[nodiscard]] bool uses_only(const Expression& value, const std::set<ColumnId>& columns);

using ColumnValues = std::unordered_map<ColumnId, ExpressionPtr>;

[[nodiscard]] ColumnValues values_of(std::span<const Computed> columns);

/// `condition` with each column replaced by its value. Null if one has none, or a random one, or
/// if the result would be too large or would fail as a constant.
[[nodiscard]] ExpressionPtr written_out(const ExpressionPtr& condition, const ColumnValues& values);

/// Lets the columns of `value` that are among `unlisted` pass through `step`, and takes them off
/// that.
void pass_on_columns(const Expression& value, std::set<ColumnId>& unlisted, ProjectStep& step);

/// Whether it is a literal that is 0 or NULL.
[[nodiscard]] bool is_never_true(const Expression& condition);
/// Whether it is a call of =, <, IN or the like.
[[nodiscard]] bool is_comparison(const Expression& value);
/// Whether it does more with strings, arrays or the like than to compare them.
[[nodiscard]] bool is_costly(const Expression& value);
/// Values that are equal as keys can still be told apart if they are floats.
[[nodiscard]] inline bool is_same_when_equal(const DataType& type) { return !type.is_float(); }

/// What the rows of a join's other side must meet to have a pair, given that those of one side
/// meet `condition`. Null if nothing follows, or they are kept without a pair.
[[nodiscard]] ExpressionPtr carried_across(const ExpressionPtr& condition, const JoinStep& join,
                                           bool is_from_left, const Settings& settings);

/// The columns of the two sides of a join.
struct JoinSides {
  explicit JoinSides(const Plan& join)
      : left(join.inputs[0].columns()), right(join.inputs[1].columns()) {}

  /// The two arguments of a comparison, if there is one over each side. The second member says
  /// whether the right side stood first.
  [[nodiscard]] std::optional<std::pair<JoinStep::Key, bool>> split(
      const Expression& comparison) const;

  std::set<ColumnId> left;
  std::set<ColumnId> right;
};

/// The arguments of a call of `equals`, as values that are the same key just where that is true.
[[nodiscard]] JoinStep::Key hashable(JoinStep::Key key, const Settings& settings);

/// Adds a conjunct to what a pair of rows must meet: as a key, if it can be one.
void add_join_condition(const ExpressionPtr& conjunct, const JoinSides& sides,
                        const Settings& settings, JoinStep& join);

/// Makes the left side the right one. Not for a join to the nearest row.
void swap_sides(Plan& join);

}  // namespace tallystick
