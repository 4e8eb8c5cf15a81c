#pragma once

#include <functional>
#include <span>
#include <string>
#include "plan/binder.h"

namespace tallystick {

/// All blobs are read when the catalog is opened, so those that may stay must be small.
inline constexpr std::size_t kLargestLastingBlob = 32 << 10;

// These write parts, and commit nothing. A part that is never committed leaves nothing behind.

/// Rows for a table, and the columns that they have. Others get their defaults.
struct NewRows {
  Query query;
  Schema given;
  std::atomic<std::uint64_t>* count = nullptr;  ///< Gets their number.
  /// Where they go in place of where the sharding key sends them, unless the table needs that.
  std::optional<std::uint32_t> shard;
};

/// Sorted, cut into partitions, and without projections.
[[nodiscard]] Parts write_parts(NewRows rows, const DefinitionPtr& table, BindContext& context);

/// The same in this process, for a query that is optimised.
[[nodiscard]] Parts write_planned_parts(NewRows rows, const DefinitionPtr& table,
                                        BindContext& context);

/// Writes parts when it is called, which is once. It does not need the context that it was bound
/// in.
using PartJob = std::function<Parts()>;

/// For what `bind` makes of some parts of a table. Where the sharding key does not say otherwise,
/// its rows stay on the shards that they come from.
[[nodiscard]] PartJob plan_parts_from(const TablePtr& source,
                                      const std::function<NewRows(const TablePtr&)>& bind,
                                      const DefinitionPtr& table, BindContext& context);
/// The same, at once.
[[nodiscard]] inline Parts write_parts_from(const TablePtr& source,
                                            const std::function<NewRows(const TablePtr&)>& bind,
                                            const DefinitionPtr& table, BindContext& context) {
  return plan_parts_from(source, bind, table, context)();
}

/// Whether the order of two rows with equal keys decides what they are merged to.
[[nodiscard]] bool merges_in_order(const Definition& table, const Settings& settings);

/// Makes the columns of `bound` those of `table` that are named, in turn. A total of floats gets
/// its exact value beside it, where the table can keep that.
[[nodiscard]] NewRows as_rows_for(BoundSelect bound, std::span<const std::string> names,
                                  const Definition& table, BindContext& context);

/// One part of some neighbours, with all that the table defines now. Null if no row is left.
/// With `shard`, it has only the rows that the sharding key sends there.
[[nodiscard]] PartPtr rewrite_parts(const DefinitionPtr& table, const Parts& parts, Reading reading,
                                    BindContext& context, std::optional<std::uint32_t> shard = {});

/// The part with any projections that it lacks, and any columns that have no filler.
[[nodiscard]] PartPtr completed(const DefinitionPtr& table, const PartPtr& part,
                                BindContext& context);
[[nodiscard]] bool lacks_columns(const Definition& table, const Part& part);

}  // namespace tallystick
