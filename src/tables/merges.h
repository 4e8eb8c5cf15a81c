#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include "tables/reserved_table.h"

namespace tallystick {

/// In parts.
inline constexpr std::size_t kWidestMerge = 64;

/// Makes one part of some neighbours in a partition and a shard of `table`, and commits it in their
/// place. Null if no row is left. Nothing, and no change, if they or the table's definition are no
/// longer as they were.
std::optional<PartPtr> merge_parts(const Table& table, const Parts& parts, BindContext& context);

/// Merges all that a partition has now, and returns a part for each shard that has rows left. With
/// `joins_keys`, shards are merged too if they may have keys in common.
Parts merge_partition(ReservedTable& reserved, const std::string& partition, bool joins_keys);

/// The neighbours that are most worth merging, among those of at most `most_bytes` in all that are
/// not `taken`. Empty if none are.
[[nodiscard]] Parts choose_merge(const Table& table, std::uint64_t most_bytes,
                                 const std::set<PartPtr>& taken, std::size_t least_parts = 1);

/// It applies TTL too.
void optimize_table(const sql::Optimize& optimize, BindContext& context);

}  // namespace tallystick
