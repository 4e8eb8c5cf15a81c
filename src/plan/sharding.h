#pragma once

#include "plan/binder.h"

namespace tallystick {

/// Whether rows that agree in all of `keys` agree in `value`.
[[nodiscard]] bool follows_from(const Expression& value, std::span<const ExpressionPtr> keys);

/// How many shards the first table of `rows` has, if no group can have rows of two. Otherwise 0.
[[nodiscard]] std::size_t shards_around_groups(const AggregateStep& grouping, const Plan& rows,
                                               BindContext& context);
/// Throws if a group of the plan could have rows on several shards.
void require_groups_within_shards(const Plan& plan, BindContext& context);

/// What a query reads by the name of a table: for a server of one shard, only that shard.
[[nodiscard]] TablePtr own_share_of(const TablePtr& table, const BindContext& context);

}  // namespace tallystick
