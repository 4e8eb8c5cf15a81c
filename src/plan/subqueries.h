#pragma once

#include "plan/binder.h"

namespace tallystick {

// Subqueries within expressions. One that does not see the outer row runs once, as it is bound. One
// that does becomes a Lookup of the binder around it.

/// Rows that are joined to those of FROM. Each of those has one pair at most.
struct Lookup {
  Plan plan;
  JoinStep join;  ///< Without its conditions.
  std::vector<ExpressionPtr> conditions;
};

void join_lookup(Lookup lookup, Plan& plan, const Settings& settings);

/// Its one value, or the tuple of its one row. Without a row, NULL.
[[nodiscard]] ExpressionPtr bind_scalar_subquery(const sql::Expression& subquery,
                                                 ExpressionBinder& outer, BindContext& context);

[[nodiscard]] ExpressionPtr bind_exists(const sql::Select& select, ExpressionBinder& outer,
                                        BindContext& context);

/// Whether `value` is among the rows. They are held in memory.
[[nodiscard]] ExpressionPtr bind_membership(const ExpressionPtr& value, const sql::Select& select,
                                            BindContext& context);

/// Keeps the rows for which it is, or without `is_wanted` the others.
[[nodiscard]] Lookup bind_semi_join(const ExpressionPtr& value, const sql::Select& select,
                                    bool is_wanted, BindContext& context);

}  // namespace tallystick
