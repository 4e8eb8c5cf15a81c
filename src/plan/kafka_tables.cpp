#include "plan/kafka_tables.h"

#include "catalog/consumer_board.h"
#include "functions/function.h"
#include "plan/table_binder.h"

namespace tallystick {
namespace {

using Rows = SystemTable::Rows;

/// Of one partition, or of a table that knows of none.
struct Standing {
  const TopicPartition* partition = nullptr;
  Bookmark bookmark;
  std::optional<Gauge> gauge;
  std::string error;

  [[nodiscard]] std::optional<std::uint64_t> lag() const {
    if (!gauge) return std::nullopt;
    return std::max<std::int64_t>(0, gauge->end - std::max(bookmark.next, gauge->earliest));
  }
};

/// Of the servers that are reading it now.
std::map<std::string, ConsumerReport> reports_on(const Table& table, Catalog& catalog) {
  using namespace std::chrono_literals;
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  std::map<std::string, ConsumerReport> reports;
  for (const auto& [id, member] : table.stream->members) {
    if (catalog.is_shared() && now - std::chrono::milliseconds(member.renewed) < 10s)
      reports[id] = member.report;
  }
  reports[catalog.consumers().id()] = catalog.consumers().report(table.about->id);
  return reports;
}

std::vector<Standing> standings_of(const Table& table, Catalog& catalog) {
  const std::map<std::string, ConsumerReport> reports = reports_on(table, catalog);
  std::string any_error;
  for (const auto& [id, report] : reports) any_error = std::max(any_error, report.error);
  std::vector<Standing> standings;
  for (const auto& [partition, bookmark] : table.stream->bookmarks) {
    Standing& standing = standings.emplace_back(&partition, bookmark, std::nullopt, any_error);
    if (const auto report = reports.find(bookmark.holder); report == reports.end()) {
      standing.bookmark.holder.clear();
    } else {
      const auto gauge = report->second.gauges.find(partition);
      if (gauge != report->second.gauges.end()) standing.gauge = gauge->second;
      standing.error = report->second.error;
    }
    if (!bookmark.halt.empty()) standing.error = bookmark.halt;
  }
  if (standings.empty()) standings.push_back({.error = any_error});
  return standings;
}

const char* state_of(const Standing& standing, const Table& table, bool has_views) {
  if (!standing.bookmark.halt.empty()) return "halted";
  if (table.stream->is_stopped) return "stopped";
  if (!standing.error.empty()) return "retrying";
  if (!has_views) return "no views";
  return standing.bookmark.holder.empty() ? "unassigned" : "reading";
}

Rows consumers(const BindContext& context) {
  const auto count = [](std::int64_t number) {
    return number >= 0 ? Value(static_cast<std::uint64_t>(number)) : Value();
  };
  const Snapshot& snapshot = context.tables.shared();
  Rows rows;
  for (const auto& [name, table] : snapshot.tables) {
    if (!table->stream || !context.sees(name.database)) continue;
    const bool has_views = !snapshot.views_of(name).empty();
    for (const Standing& standing : standings_of(*table, context.tables.shared_catalog())) {
      const auto& [partition, bookmark, gauge, error] = standing;
      const std::optional<std::uint64_t> lag = standing.lag();
      rows.push_back({name.database, name.name, partition != nullptr ? partition->topic : "",
                      count(partition != nullptr ? partition->number : -1), bookmark.holder,
                      state_of(standing, *table, has_views), count(bookmark.next),
                      count(gauge ? gauge->end : -1), lag ? Value(*lag) : Value(),
                      gauge ? gauge->messages_per_second : 0.0, bookmark.messages,
                      bookmark.dead_letters, count(bookmark.shard > 0 ? bookmark.shard : -1),
                      error});
    }
  }
  return rows;
}

constexpr auto kTables = std::to_array<SystemTable>({
    {"kafka_consumers",
     "database String, table String, topic String, partition_id Nullable(UInt64), consumer_id "
     "String, state String, current_offset Nullable(UInt64), end_offset Nullable(UInt64), lag "
     "Nullable(UInt64), messages_per_second Float64, num_messages_read UInt64, num_dead_letters "
     "UInt64, shard_num Nullable(UInt32), error String",
     consumers},
    // It stands in for the stored table until there is one.
    {"dead_letter_queue", kDeadLetterStructure, [](const BindContext&) { return Rows(); }},
});

}  // namespace

std::span<const SystemTable> kafka_tables() { return kTables; }

std::optional<BoundSelect> bind_dead_letters(BindContext& context) {
  const TablePtr table = context.find_table(kDeadLetters);
  if (!table) return std::nullopt;
  BoundSelect bound = bind_read({table}, context);
  if (context.user == nullptr || context.user->may(kMayRead)) return bound;
  const ExpressionPtr database = bound.columns[table->about->position_of("database")].column;
  ExpressionPtr may_read = make_literal(std::uint64_t{0});
  for (const auto& [name, privileges] : context.user->grants) {
    if ((privileges & kMayRead) == 0) continue;
    const ExpressionPtr is_it =
        make_call("equals", {database, make_literal(name)}, context.settings());
    may_read = make_call("or", {may_read, is_it}, context.settings());
  }
  bound.plan.add(FilterStep{may_read});
  return bound;
}

KafkaBacklog kafka_backlog(Catalog& catalog) {
  const SnapshotPtr snapshot = catalog.snapshot();
  KafkaBacklog backlog;
  for (const auto& [name, table] : snapshot->tables) {
    if (!table->stream) continue;
    for (const Standing& standing : standings_of(*table, catalog)) {
      backlog.lag += standing.lag().value_or(0);
      backlog.troubled += standing.error.empty() ? 0 : 1;
    }
  }
  return backlog;
}

}  // namespace tallystick
