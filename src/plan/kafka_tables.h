#pragma once

#include "plan/system_tables.h"

namespace tallystick {

inline constexpr std::string_view kDeadLetterStructure =
    "table_engine String, event_date Date, event_time DateTime, event_time_microseconds "
    "DateTime64(6), database String, table String, error String, raw_message String, "
    "kafka_topic_name String, kafka_partition UInt64, kafka_offset UInt64, kafka_key String";

/// The system tables that show the reading of Kafka tables.
[[nodiscard]] std::span<const SystemTable> kafka_tables();

/// The dead letters of the databases that the user may read. Nothing if none has ever been stored.
[[nodiscard]] std::optional<BoundSelect> bind_dead_letters(BindContext& context);

/// Over all Kafka tables, whichever servers read them.
struct KafkaBacklog {
  std::uint64_t lag = 0;
  std::uint64_t troubled = 0;  ///< The rows of system.kafka_consumers that have an error.
};
[[nodiscard]] KafkaBacklog kafka_backlog(Catalog& catalog);

}  // namespace tallystick
