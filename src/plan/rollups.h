#pragma once

#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>
#include "plan/binder.h"

namespace tallystick {

/// The grouping that gives a column of a plan, where that passes unchanged from there.
struct Origin {
  AggregateStep* grouping = nullptr;
  const Computed* key = nullptr;  ///< One of these two.
  const AggregateStep::Call* call = nullptr;
  std::vector<ProjectStep*> projections;  ///< On the way, from the top.
};

/// It has no grouping if the column is computed otherwise.
[[nodiscard]] Origin origin_of(const ExpressionPtr& column, Plan& plan);

/// In lower case, without its parameters.
[[nodiscard]] std::string function_of(const AggregateStep::Call& call);
/// Whether the results of a call over some sets of rows add up to that over all.
[[nodiscard]] bool is_additive(const AggregateStep::Call& call);

/// Writes values of a table's rows as values of the keys that those were grouped by.
class KeyTerms {
 public:
  /// Whether functions that round a date or a time neither wrap around nor clamp for this one.
  using IsOrdinary = std::function<bool(const Expression&)>;

  KeyTerms(const Settings& settings, IsOrdinary is_ordinary)
      : settings_(settings), is_ordinary_(std::move(is_ordinary)) {}

  void add(const ExpressionPtr& key, const ExpressionPtr& term);
  /// Null if it does not follow from the keys. A day follows from an hour, and so does `time >= x`
  /// where x is on the hour.
  [[nodiscard]] ExpressionPtr restate(const ExpressionPtr& value) const;

 private:
  [[nodiscard]] ExpressionPtr coarsen(const Expression& call) const;
  [[nodiscard]] ExpressionPtr compare(const Expression& call) const;

  const Settings& settings_;
  IsOrdinary is_ordinary_;
  ExpressionMap<ExpressionPtr> terms_;
  std::vector<ExpressionPtr> roundings_;
  std::set<ColumnId> columns_;  ///< Of the terms.
};

/// A projection's grouping over `rows`, at the top of the plan, and the table that holds its
/// result: the keys, and then a state for each call.
struct BoundProjection {
  Plan plan;
  DefinitionPtr stored;
};

[[nodiscard]] BoundProjection bind_projection(const sql::Projection& projection,
                                              const TablePtr& rows, BindContext& context);

}  // namespace tallystick
