#pragma once

#include <span>
#include <string>
#include "plan/binder.h"

namespace tallystick {

// These write parts, and commit nothing. A part that is never committed leaves nothing behind.

/// Rows for a table, and the columns that they have. Others get their defaults.
struct NewRows {
  Query query;
  Schema given;
  std::atomic<std::uint64_t>* count = nullptr;  ///< Gets their number.
};

/// Sorted, cut into partitions, and without projections.
[[nodiscard]] Parts write_parts(NewRows rows, const DefinitionPtr& table, BindContext& context);

/// Makes the columns of `bound` those of `table` that are named, in turn. A total of floats gets
/// its exact value beside it, where the table can keep that.
[[nodiscard]] NewRows as_rows_for(BoundSelect bound, std::span<const std::string> names,
                                  const Definition& table, BindContext& context);

/// One part of some neighbours, with all that the table defines now. Null if no row is left.
[[nodiscard]] PartPtr rewrite_parts(const DefinitionPtr& table, const Parts& parts, Reading reading,
                                    BindContext& context);

/// The part with any projections that it lacks, and any columns that have no filler.
[[nodiscard]] PartPtr completed(const DefinitionPtr& table, const PartPtr& part,
                                BindContext& context);
[[nodiscard]] bool lacks_columns(const Definition& table, const Part& part);

}  // namespace tallystick
