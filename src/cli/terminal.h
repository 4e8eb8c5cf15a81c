#pragma once

#include <csignal>
#include <exception>

#include "base/query_context.h"

namespace tallystick {

/// "Code: 62. ..." on standard error.
void print_error(const std::exception& error);

/// While it lasts, Ctrl-C cancels the statement. A second one ends the process.
class CancelOnInterrupt {
 public:
  explicit CancelOnInterrupt(QueryMonitor& monitor);
  CancelOnInterrupt(const CancelOnInterrupt&) = delete;
  CancelOnInterrupt& operator=(const CancelOnInterrupt&) = delete;
  ~CancelOnInterrupt();

 private:
  struct sigaction before_{};
};

}  // namespace tallystick
