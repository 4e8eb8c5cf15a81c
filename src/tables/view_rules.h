#pragma once

#include <string>
#include "tables/new_parts.h"

namespace tallystick {

// A view sees one insert at a time. These say whether the results for all of them add up to its
// query's. `rows` are those that it gives for its target.

/// Throws if a target that merges rows would merge two groups, or an aggregate in another way.
void check_groups_are_kept(NewRows& rows, const Definition& view, const Definition& target,
                           BindContext& context);

/// Why the target may differ from the query, whatever rows there are. Empty if it cannot.
[[nodiscard]] std::string lasting_drift(const Definition& view, const DefinitionPtr& source,
                                        const Definition& target, BindContext& context);

}  // namespace tallystick
