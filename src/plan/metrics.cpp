#include "plan/metrics.h"

#include <unistd.h>
#include <ctime>
#include <fstream>

#include "catalog/consumer_board.h"
#include "plan/kafka_tables.h"

namespace tallystick {

struct MetricInputs {
  Activity::Totals totals;
  Catalog& catalog;
};

namespace {

using Totals = Activity::Totals;

template <std::uint64_t Totals::* kMember>
double total(const MetricInputs& inputs) {
  return static_cast<double>(inputs.totals.*kMember);
}

template <std::uint64_t Amounts::* kMember>
double amount(const MetricInputs& inputs) {
  return static_cast<double>(inputs.totals.amounts.*kMember);
}

double read_wait(const MetricInputs& inputs) {
  return amount<&Amounts::read_wait_nanoseconds>(inputs) / 1e9;
}

double processor_time(const MetricInputs&) {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

double cores(const MetricInputs&) { return static_cast<double>(usable_cores()); }

double resident_bytes(const MetricInputs&) {
  double mapped_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

double merges(const MetricInputs& inputs) {
  return static_cast<double>(inputs.catalog.board().merge_count());
}

double running_merges(const MetricInputs& inputs) {
  return static_cast<double>(inputs.catalog.board().merges().size());
}

double parts(const MetricInputs& inputs) {
  const SnapshotPtr snapshot = inputs.catalog.snapshot();
  std::size_t count = 0;
  for (const auto& [name, table] : snapshot->tables) count += table->parts.size();
  return static_cast<double>(count);
}

template <std::atomic<std::uint64_t> ConsumerBoard::* kMember>
double consumed(const MetricInputs& inputs) {
  return static_cast<double>(inputs.catalog.consumers().*kMember);
}

template <std::uint64_t KafkaBacklog::* kMember>
double backlog(const MetricInputs& inputs) {
  return static_cast<double>(kafka_backlog(inputs.catalog).*kMember);
}

constexpr auto kMetrics = std::to_array<Metric>({
    {"queries_total", "Statements that have ended.", total<&Totals::statements>},
    {"failed_queries_total", "Those that have failed.", total<&Totals::failures>},
    {"running_queries", "Statements that are running.", total<&Totals::running>},
    {"waiting_queries", "Statements in the queue.", total<&Totals::waiting>},
    {"read_rows_total", "Rows that statements have read.", amount<&Amounts::rows_read>},
    {"read_bytes_total", "Bytes that they have read.", amount<&Amounts::bytes_read>},
    {"read_wait_seconds_total", "The time that their threads have spent in reading files.",
     read_wait},
    {"inserts_total", "Inserts that have succeeded.", total<&Totals::inserts>},
    {"inserted_rows_total", "Their rows, without those of views.", amount<&Amounts::rows_written>},
    {"inserted_bytes_total", "The bytes of their parts.", amount<&Amounts::bytes_written>},
    {"merges_total", "Merges that have begun in the background.", merges},
    {"running_merges", "Those that are running.", running_merges},
    {"parts", "The parts of all tables.", parts},
    {"kafka_messages_total", "Kafka messages that this server has committed.",
     consumed<&ConsumerBoard::messages>},
    {"kafka_dead_letters_total", "Those that are dead letters.",
     consumed<&ConsumerBoard::dead_letters>},
    {"kafka_errors_total", "Its attempts at reading or committing that have failed.",
     consumed<&ConsumerBoard::errors>},
    {"kafka_lag", "The offsets that are still to be read, by any server.",
     backlog<&KafkaBacklog::lag>},
    {"kafka_troubled_partitions", "The partitions that have an error now, on any server.",
     backlog<&KafkaBacklog::troubled>},
    {"cpu_seconds_total", "The processor time of the process.", processor_time},
    {"cores", "The cores that it may use.", cores},
    {"resident_memory_bytes", "The memory that it holds.", resident_bytes},
});

}  // namespace

std::span<const Metric> metrics() { return kMetrics; }

std::vector<double> measure_metrics(const Activity& activity, Catalog& catalog) {
  const MetricInputs inputs{activity.totals(), catalog};
  std::vector<double> values;
  values.reserve(kMetrics.size());
  for (const Metric& metric : kMetrics) values.push_back(metric.value(inputs));
  return values;
}

}  // namespace tallystick
