#pragma once

#include <functional>
#include <span>
#include <string>
#include "tables/new_parts.h"
#include "tables/reserved_table.h"

namespace tallystick {

/// A change to some rows of a table.
struct RowChange {
  /// The given columns of the rows that are to go, as the table's queries see them.
  std::function<BoundSelect(std::span<const std::string> columns, const TablePtr& table)> find;
  /// What comes in their place, from a table that has only them. May be empty.
  std::function<NewRows(const TablePtr& found)> replace;
  bool is_expiry = false;
};

/// It is one commit, which feeds no view.
void change_rows(ReservedTable& reserved, const RowChange& change);

/// DELETE or UPDATE.
void mutate(const TableName& name, const sql::Mutation& mutation, BindContext& context);
void drop_partition(const TableName& name, const sql::Partition& partition, BindContext& context);

}  // namespace tallystick
