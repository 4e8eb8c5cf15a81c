#pragma once

#include "kafka/rows.h"
#include "tables/inserts.h"

namespace tallystick::kafka {

/// What the views of a Kafka table have made of some rows.
struct Fed {
  std::vector<Written> written;
  // As Bookmark and Stream have them.
  std::map<std::uint32_t, std::int32_t> shards;  ///< By claim.
  std::string sharding;
};

/// Runs all views that the table's rows reach, in the context's snapshot.
///
/// Partitions whose rows have all gone to one shard are written together, and apart from the
/// others. The sharding key still places each row, so one that belongs elsewhere only ends that.
[[nodiscard]] Fed feed(const Table& table, std::span<const Block> blocks,
                       std::span<const Claim> claims, BindContext& context);

/// Throws if one of those views fails even without rows, so that no message is to blame.
void try_views(const Table& table, BindContext& context);

}  // namespace tallystick::kafka
