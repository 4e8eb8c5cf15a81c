#include "cli/progress.h"

#include <fmt/format.h>
#include <sys/ioctl.h>

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <condition_variable>
#include <mutex>

#include "base/text.h"

namespace tallystick {
namespace {

constexpr std::chrono::milliseconds kRedrawEvery(100);

std::string readable_count(double count) {
  constexpr std::array kUnits = {"thousand", "million", "billion", "trillion"};
  if (count < 1000) return fmt::format("{:.0f}", count);
  const std::size_t power =
      std::min(static_cast<std::size_t>(std::log10(count)) / 3, kUnits.size());
  return fmt::format("{:.2f} {}", count / std::pow(1000, power), kUnits[power - 1]);
}

std::string amounts(const QueryMonitor& monitor, double seconds) {
  const auto rows = static_cast<double>(monitor.rows_read);
  const auto bytes = static_cast<double>(monitor.bytes_read);
  return fmt::format("{} row{}, {} in {:.3f} s ({} rows/s, {}/s)", readable_count(rows),
                     rows == 1 ? "" : "s", readable_size(bytes), seconds,
                     readable_count(rows / seconds), readable_size(bytes / seconds));
}

}  // namespace

ProgressBar::ProgressBar(const QueryMonitor& monitor, Clock::time_point start, bool is_shown)
    : monitor_(monitor), start_(start) {
  if (!is_shown) return;
  thread_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any timer;
    bool has_drawn = false;
    for (; !timer.wait_for(lock, stop, kRedrawEvery, [&] { return stop.stop_requested(); });
         has_drawn = true)
      draw();
    if (has_drawn) std::fputs(kWipeLine, stderr);
  });
}

void ProgressBar::hide() { thread_ = {}; }

void ProgressBar::draw() const {
  constexpr std::size_t kBarWidth = 16;
  winsize window{};
  const std::size_t width =
      ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : 80;
  const double share = monitor_.amounts().progress;
  const std::string bar(static_cast<std::size_t>(share * kBarWidth), '#');
  const std::string line = fmt::format("[{:<{}}] {:3.0f}% {}", bar, kBarWidth, share * 100,
                                       amounts(monitor_, seconds_since(start_)));
  std::fputs((kWipeLine + line.substr(0, width - 1)).c_str(), stderr);
}

std::string closing_line(const QueryMonitor& monitor, double seconds, std::uint64_t peak_bytes) {
  return fmt::format("Read {}. Peak memory {}.", amounts(monitor, seconds),
                     readable_size(static_cast<double>(peak_bytes)));
}

}  // namespace tallystick
