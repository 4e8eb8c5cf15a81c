#pragma once

#include <functional>
#include <map>
#include <string>
#include "catalog/table.h"
#include "plan/binder.h"

namespace tallystick {

/// Some rows of a table, by the names of their parts.
using FoundRows = std::map<std::string, RowSet, std::less<>>;

/// Runs a query that gives `_part` and `_part_offset`.
[[nodiscard]] FoundRows find_rows(Query query, BindContext& context);

/// What it takes to delete some rows.
struct Deletion {
  Deletion(const Table& table, const FoundRows& found);

  Parts old;         ///< Those that have any of the rows.
  Parts fresh;       ///< What takes their place.
  Parts only_found;  ///< The same as `old`, with all other rows deleted.
};

}  // namespace tallystick
