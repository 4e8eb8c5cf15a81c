#pragma once

#include "kafka/message.h"
#include "tables/inserts.h"

namespace tallystick::kafka {

/// Makes system.dead_letter_queue unless it is there, and moves on to a snapshot that has it.
DefinitionPtr provide_dead_letters(BindContext& context);

/// Parts for that table, which is `queue`, with the letters of the Kafka table `origin`.
[[nodiscard]] Written write_dead_letters(std::span<const DeadLetter> letters,
                                         std::span<const Claim> claims, const TableName& origin,
                                         const DefinitionPtr& queue, BindContext& context);

}  // namespace tallystick::kafka
