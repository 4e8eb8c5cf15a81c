#include "cli/terminal.h"

#include <cstdio>
#include <new>

#include "base/error.h"

namespace tallystick {
namespace {

/// A signal handler can reach nothing but a global.
std::atomic<QueryMonitor*> interrupted_monitor = nullptr;

}  // namespace

void print_error(const std::exception& error) {
  ErrorCode code = ErrorCode::kLogicalError;
  if (const auto* known = dynamic_cast<const Error*>(&error)) code = known->code();
  const bool is_out_of_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  if (is_out_of_memory) code = ErrorCode::kMemoryLimitExceeded;
  std::fprintf(stderr, "Code: %d. %s\n", static_cast<int>(code),
               is_out_of_memory ? "The machine has no more memory." : error.what());
}

CancelOnInterrupt::CancelOnInterrupt(QueryMonitor& monitor) {
  interrupted_monitor = &monitor;
  struct sigaction action{};
  action.sa_handler = [](int) {
    if (QueryMonitor* current = interrupted_monitor) current->cancelled = true;
  };
  action.sa_flags = SA_RESETHAND;
  sigaction(SIGINT, &action, &before_);
}

CancelOnInterrupt::~CancelOnInterrupt() {
  sigaction(SIGINT, &before_, nullptr);
  interrupted_monitor = nullptr;
}

}  // namespace tallystick
