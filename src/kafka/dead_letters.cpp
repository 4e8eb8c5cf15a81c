#include "kafka/dead_letters.h"

#include "formats/generated_sources.h"
#include "plan/kafka_tables.h"
#include "sql/parser.h"
#include "tables/definitions.h"

namespace tallystick::kafka {

DefinitionPtr provide_dead_letters(BindContext& context) {
  if (const TablePtr queue = context.find_table(kDeadLetters)) return queue->about;
  Definition queue;
  queue.name = kDeadLetters;
  queue.time_zone = "UTC";
  queue.database = kDeadLetters.database;
  for (const auto& [name, type] : sql::parse_structure(kDeadLetterStructure))
    queue.columns.push_back({name, type});
  queue.order_by = {"database", "table", "event_time"};
  complete_definition(queue, context);
  context.tables.shared_catalog().commit([&](Draft& draft) {
    if (draft.find(kDeadLetters)) return false;
    queue.id = ++draft.last_number;
    draft.put({std::make_shared<const Definition>(queue)});
    return true;
  });
  context.tables.refresh();
  return context.get_table(kDeadLetters)->about;
}

Written write_dead_letters(std::span<const DeadLetter> letters, std::span<const Claim> claims,
                           const TableName& origin, const DefinitionPtr& queue,
                           BindContext& context) {
  if (letters.empty()) return {queue};
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const auto count = [](std::int64_t number) { return static_cast<std::uint64_t>(number); };
  const Schema schema = sql::parse_structure(kDeadLetterStructure);
  RowStore rows(types_of(schema));
  for (const auto& [message, error] : letters) {
    const TopicPartition& partition = claims[message.claim].partition;
    rows.append_row(std::to_array<Value>(
        {"Kafka", count(now / std::chrono::days(1)), count(now / std::chrono::seconds(1)),
         std::int64_t{now / std::chrono::microseconds(1)}, origin.database, origin.name, error,
         std::string(message.value()), partition.topic, count(partition.number),
         count(message.offset), std::string(message.key())}));
  }
  Query query =
      to_query(bind_whole(make_rows_source(schema, std::move(rows)), "dead letters", context));
  return {queue, write_parts({std::move(query), schema}, queue, context)};
}

}  // namespace tallystick::kafka
