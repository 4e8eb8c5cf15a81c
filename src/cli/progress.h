#pragma once

#include <chrono>
#include <string>
#include <thread>

#include "base/query_context.h"

namespace tallystick {

using Clock = std::chrono::steady_clock;

[[nodiscard]] inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

inline constexpr const char* kWipeLine = "\r\033[K";

/// Keeps a line on standard error up to date, from a thread of its own.
class ProgressBar {
 public:
  ProgressBar(const QueryMonitor& monitor, Clock::time_point start, bool is_shown);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { hide(); }

  /// Wipes the line, for good.
  void hide();

 private:
  void draw() const;

  const QueryMonitor& monitor_;
  Clock::time_point start_;
  std::jthread thread_;
};

/// Rows, bytes, their rates, and the peak memory.
[[nodiscard]] std::string closing_line(const QueryMonitor& monitor, double seconds,
                                       std::uint64_t peak_bytes);

}  // namespace tallystick
