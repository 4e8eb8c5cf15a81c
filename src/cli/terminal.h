#pragma once

#include <csignal>
#include <exception>

#include <array>
#include "base/query_context.h"

namespace tallystick {

/// "Code: 62. ..." on standard error.
void print_error(const std::exception& error);

/// While it lasts, Ctrl-C or a request to end cancels the statement, so that it leaves no part of a
/// file behind. A second one ends the process.
class CancelOnInterrupt {
 public:
  explicit CancelOnInterrupt(QueryMonitor& monitor);
  CancelOnInterrupt(const CancelOnInterrupt&) = delete;
  CancelOnInterrupt& operator=(const CancelOnInterrupt&) = delete;
  ~CancelOnInterrupt();

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP};
  std::array<struct sigaction, kSignals.size()> before_{};
};

}  // namespace tallystick
