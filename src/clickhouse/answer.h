#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include "base/query_context.h"
#include "formats/format.h"
#include "http/exchange.h"
#include "io/temporary_file.h"

namespace tallystick {

/// Takes a statement's result to its client, with ClickHouse's headers. It holds the first megabyte
/// back, so that most errors get a status of their own.
class Answer final : public Output {
 public:
  /// It takes over the monitor's warnings and ticks.
  Answer(Exchange& exchange, QueryMonitor& monitor, const std::string& query_id);

  /// Before the statement starts.
  void prepare(const Settings& settings, const Format& format);
  void write(std::string_view bytes) override;
  void finish();
  void fail_with(const std::exception& thrown);

 private:
  using Clock = std::chrono::steady_clock;

  void tick();
  [[nodiscard]] std::string progress() const;
  /// Adds the last headers.
  void close_headers();
  void begin_body();

  Exchange& exchange_;
  QueryMonitor& monitor_;
  Clock::time_point start_ = Clock::now();
  std::string tag_;
  std::string_view content_type_;
  std::string tmp_path_;
  bool may_compress_ = false;
  std::optional<std::chrono::milliseconds> progress_interval_;
  Clock::time_point latest_progress_ = start_;

  /// Of the headers, which any of the statement's threads may add to.
  std::mutex mutex_;
  std::atomic<bool> are_headers_closed_ = false;
  std::size_t warnings_ = 0;

  std::string held_;
  std::unique_ptr<TemporaryFile> spool_;
  std::uint64_t spooled_bytes_ = 0;
  std::unique_ptr<WritableFile> body_;
};

/// Whether a parameter of the request is 1 or true.
[[nodiscard]] bool is_on(const Request& request, std::string_view name);

}  // namespace tallystick
