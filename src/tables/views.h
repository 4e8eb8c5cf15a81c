#pragma once

#include <functional>
#include <memory>
#include "plan/binder.h"

namespace tallystick {

/// Gives a materialized view its source and outputs, and any columns of its own table.
void describe_view(Definition& view, const sql::Select& select, BindContext& context);

/// Throws unless the view can be fed from this source, and the target would keep what it gives.
void check_view_fits(const Definition& view, const DefinitionPtr& source, const Definition& target,
                     BindContext& context);

/// Commits a complete definition. With `populates`, it also gets the rows that its source has.
/// `make_room` runs first in that commit, and returns whether to go on.
void create_view(Definition view, bool populates, const std::function<bool(Draft&)>& make_room,
                 BindContext& context);

void refresh_view(const TableName& name, BindContext& context);

/// Throws if it is not one.
[[nodiscard]] TablePtr get_materialized_view(const TableName& name, const BindContext& context);

/// The definition with another name for a table, wherever it has that as its own, its source or its
/// target. Null if it has not.
[[nodiscard]] std::shared_ptr<Definition> with_renamed(const Definition& table,
                                                       const TableName& from, const TableName& to);

}  // namespace tallystick
