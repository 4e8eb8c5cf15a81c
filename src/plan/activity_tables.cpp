#include <fmt/format.h>
#include "plan/binder.h"
#include "plan/metrics.h"
#include "plan/system_tables.h"

namespace tallystick {
namespace {

using Rows = SystemTable::Rows;
using Record = Activity::Record;
using Count = std::uint64_t;
using Time = std::chrono::system_clock::time_point;

Value seconds_of(Time time) {
  return static_cast<Count>(std::chrono::system_clock::to_time_t(time));
}

template <typename Unit>
Value ticks_of(Time time) {
  return std::int64_t{std::chrono::duration_cast<Unit>(time.time_since_epoch()).count()};
}

const Activity& activity_of(const BindContext& context) {
  if (context.activity == nullptr)
    fail(ErrorCode::kNotImplemented, "This table cannot be read in the background.");
  return *context.activity;
}

constexpr std::string_view kAboutStatement =
    "query_id String, user String, address String, current_database String, query_kind String, "
    "query String, "
    "read_rows UInt64, read_bytes UInt64, written_rows UInt64, written_bytes UInt64, result_rows "
    "UInt64";

/// A row for each record that the user may see: kAboutStatement, and then what `more` gives.
Rows rows_of(const std::vector<Record>& records, const BindContext& context,
             std::vector<Value> (*more)(const Record&)) {
  Rows rows;
  for (const Record& record : records) {
    if (!context.sees_user(record.user)) continue;
    const Amounts& done = record.amounts;
    rows.push_back({record.id, record.user, record.address, record.database,
                    std::string(record.kind), record.text, done.rows_read, done.bytes_read,
                    done.rows_written, done.bytes_written, done.result_rows});
    std::ranges::move(more(record), std::back_inserter(rows.back()));
  }
  return rows;
}

Rows processes(const BindContext& context) {
  return rows_of(activity_of(context).running(), context,
                 [](const Record& record) -> std::vector<Value> {
                   return {record.seconds,
                           record.amounts.progress,
                           record.amounts.rows_to_read(),
                           record.amounts.peak_memory,
                           Count{record.is_waiting},
                           Count{record.is_cancelled}};
                 });
}

Rows query_log(const BindContext& context) {
  return rows_of(
      activity_of(context).ended(), context, [](const Record& record) -> std::vector<Value> {
        const Time end = record.start + std::chrono::duration_cast<Time::duration>(
                                            std::chrono::duration<double>(record.seconds));
        return {record.error ? "ExceptionWhileProcessing" : "QueryFinish",
                seconds_of(end),
                ticks_of<std::chrono::microseconds>(end),
                seconds_of(record.start),
                static_cast<Count>(record.seconds * 1000),
                record.amounts.peak_memory,
                record.error ? static_cast<Count>(record.error->code()) : 0,
                record.error ? record.error->what() : ""};
      });
}

Rows all_metrics(const BindContext& context) {
  Rows rows;
  for (const double value :
       measure_metrics(activity_of(context), context.tables.shared_catalog())) {
    const Metric& metric = metrics()[rows.size()];
    rows.push_back({std::string(metric.name), value, std::string(metric.description)});
  }
  return rows;
}

Rows metric_log(const BindContext& context) {
  Rows rows;
  for (const auto& [time, values] : activity_of(context).samples()) {
    rows.push_back({ticks_of<std::chrono::milliseconds>(time)});
    rows.back().insert(rows.back().end(), values.begin(), values.end());
  }
  return rows;
}

}  // namespace

std::span<const SystemTable> activity_tables() {
  static const std::string kProcesses = fmt::format(
      "{}, elapsed Float64, progress Float64, total_rows_approx UInt64, peak_memory_usage UInt64, "
      "is_waiting UInt8, is_cancelled UInt8",
      kAboutStatement);
  static const std::string kQueryLog = fmt::format(
      "{}, type String, event_time DateTime, event_time_microseconds DateTime64(6), "
      "query_start_time DateTime, query_duration_ms UInt64, memory_usage UInt64, exception_code "
      "UInt32, exception String",
      kAboutStatement);
  static const std::string kMetricLog = [] {
    std::string structure = "event_time DateTime64(3)";
    for (const Metric& metric : metrics()) structure += fmt::format(", {} Float64", metric.name);
    return structure;
  }();
  static const auto kTables = std::to_array<SystemTable>({
      {"processes", kProcesses, processes},
      {"query_log", kQueryLog, query_log},
      {"metrics", "metric String, value Float64, description String", all_metrics},
      {"metric_log", kMetricLog, metric_log},
  });
  return kTables;
}

}  // namespace tallystick
