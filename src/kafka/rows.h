#pragma once

#include "base/query_context.h"
#include "catalog/table.h"
#include "formats/format.h"
#include "formats/source.h"
#include "kafka/message.h"

namespace tallystick::kafka {

/// Gives a Kafka table the hidden columns that say where a row has come from, after its own.
void add_virtual_columns(Definition& table);
/// Those that a message has.
[[nodiscard]] Schema own_columns(const Definition& table);

/// The rows of some neighbouring messages of one partition.
struct Block {
  std::uint32_t claim = 0;
  std::vector<Column> columns;
  Buffer<const Message*> origins;  ///< One for each row.
  std::vector<DeadLetter> unreadable;
};

/// In order. The messages must outlive the result. Throws only if it is cancelled or out of memory.
[[nodiscard]] std::vector<Block> parse_messages(Messages messages, const Definition& table,
                                                const Format& format, QueryContext& context);

/// A Kafka table that has these rows for its views. The blocks and claims must outlive it.
[[nodiscard]] TablePtr with_rows(const DefinitionPtr& table, std::vector<const Block*> blocks,
                                 std::span<const Claim> claims);

}  // namespace tallystick::kafka
