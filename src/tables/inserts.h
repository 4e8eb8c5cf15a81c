#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>
#include "tables/new_parts.h"

namespace tallystick {

/// New parts for one table.
struct Written {
  DefinitionPtr table;
  Parts parts;
  std::uint64_t view = 0;  ///< The id of the view that wrote them, if one did.
};

/// A table, and each view that its inserts reach with its target. A missing target is null. Throws
/// if views feed each other in a circle.
[[nodiscard]] std::vector<DefinitionPtr> chain_of(const Snapshot& snapshot,
                                                  const DefinitionPtr& table);

/// MergeBoard::hold_back() for a table and all that it feeds.
void hold_back_merges(Catalog& catalog, const DefinitionPtr& table);

/// What a materialized view makes of some rows of its source.
[[nodiscard]] NewRows bind_view_rows(const Definition& view, const TableRead& source,
                                     const Definition& target, BindContext& context);

/// Adds `first` to `all`, with its projections, and then all that the views make of it.
void feed_views(Written first, const Snapshot& snapshot, BindContext& context,
                std::vector<Written>& all);

void add_written(std::span<const Written> all, Snapshot& draft);

/// Commits the parts with all that the views make of them, or nothing. The tables may have been
/// altered since `table` was theirs. False if it is skipped for its token.
bool commit_insert(DefinitionPtr table, Parts parts, BindContext& context);

/// If so, it warns that the insert is skipped.
[[nodiscard]] bool is_duplicate(const Definition& table, const BindContext& context);

/// Gives all parts of a table to `take`, some at a time, while inserts go on. Nothing else changes
/// them. It ends with `finish`, before which no more can be committed.
void catch_up(const DefinitionPtr& table, BindContext& context,
              const std::function<void(const Parts&)>& take, const std::function<void()>& finish);

}  // namespace tallystick
