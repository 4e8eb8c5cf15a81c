#pragma once

#include <stop_token>

#include "kafka/ingestion.h"
#include "kafka/options.h"

namespace tallystick::kafka {

/// Waits, unless it is asked to stop.
void rest(std::chrono::milliseconds time, const std::stop_token& stop);

/// Shows, counts and logs the error of one of a table's workers, or says that it has none now.
void report(const Host& host, const Definition& table, std::size_t worker,
            const std::optional<Error>& error);

/// One thread's work on a Kafka table. It is like a statement that runs until it is cancelled.
class Worker {
 public:
  Worker(const Host& host, DefinitionPtr table, const Options& options, std::size_t number,
         const std::stop_token& stop);

  [[nodiscard]] const Host& host() const { return host_; }
  /// As it was at the start. Only its name can have changed.
  [[nodiscard]] const Definition& definition() const { return *table_; }
  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] std::size_t number() const { return number_; }
  [[nodiscard]] QueryContext& query() { return query_; }

  /// Calls `step` until it is asked to stop. It reports a failure, and then waits a while.
  void repeat(const std::function<void()>& step);
  void rest(std::chrono::milliseconds time) const { kafka::rest(time, stop_); }
  void report(const std::optional<Error>& error);
  /// Only for the log.
  void remark(const Error& error) const;
  /// At most once a minute.
  void remark_dead_letters();

 private:
  [[nodiscard]] DefinitionPtr present_definition() const;

  const Host& host_;
  DefinitionPtr table_;
  const Options& options_;
  std::size_t number_;
  std::stop_token stop_;
  QueryMonitor monitor_;
  std::stop_callback<std::function<void()>> canceller_;
  QueryContext query_;
  QueryScope scope_;
  int failures_ = 0;  ///< Since it last reported that it has no error.
  std::chrono::steady_clock::time_point next_remark_;
};

}  // namespace tallystick::kafka
