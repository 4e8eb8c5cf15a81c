#include "cli/terminal.h"

#include <cstdio>
#include <new>

#include "base/error.h"

namespace tallystick {
namespace {

/// A signal handler can reach nothing but a global.
std::atomic<QueryMonitor*> interrupted_monitor = nullptr;
std::atomic<int> ending_signal = 0;

}  // namespace

void print_error(const std::exception& error) {
  const Error known = as_error(error);
  std::fprintf(stderr, "Code: %d. %s\n", static_cast<int>(known.code()), known.what());
}

CancelOnInterrupt::CancelOnInterrupt(QueryMonitor& monitor) {
  interrupted_monitor = &monitor;
  struct sigaction action{};
  action.sa_handler = [](int signal) {
    if (signal != SIGINT) ending_signal = signal;
    if (QueryMonitor* current = interrupted_monitor) current->cancelled = true;
  };
  action.sa_flags = SA_RESETHAND;
  for (std::size_t i = 0; i < kSignals.size(); ++i) {
    sigaction(kSignals[i], nullptr, &before_[i]);
    // nohup has asked for a hang-up to be ignored.
    if (kSignals[i] == SIGINT || before_[i].sa_handler != SIG_IGN)
      sigaction(kSignals[i], &action, nullptr);
  }
}

CancelOnInterrupt::~CancelOnInterrupt() {
  for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &before_[i], nullptr);
  interrupted_monitor = nullptr;
  if (ending_signal != 0) std::raise(ending_signal);
}

}  // namespace tallystick
