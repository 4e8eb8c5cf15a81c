#pragma once

#include <memory>
#include <utility>
#include "plan/binder.h"

namespace tallystick {

/// All columns of a table, as source_columns() has them. Rows are merged on the way where its
/// engine and the reading ask for that.
[[nodiscard]] BoundSelect bind_read(const TableRead& read, BindContext& context);

/// Lets a call of sum see the exact totals, if its argument is a summed column.
void use_exact_totals(AggregateStep::Call& sum, const BindContext& context);

/// The function that a Summing or Aggregating table makes one value of a column's with, such as
/// "sum", "any" or "quantilesMergeState(0.5)".
[[nodiscard]] AggregateName merging_function(const Definition& table,
                                             const ColumnDefinition& column);

/// A table that has only these of its parts.
[[nodiscard]] inline TablePtr with_parts(DefinitionPtr table, Parts parts) {
  return std::make_shared<const Table>(std::move(table), std::move(parts));
}

}  // namespace tallystick
