#include "server/server.h"

#include <fmt/format.h>
#include <pthread.h>
#include <csignal>
#include <cstdlib>
#include "base/text.h"
#include "base/version.h"
#include "server/log.h"
#include "server/routes.h"

namespace tallystick {
namespace {

using Clock = std::chrono::steady_clock;

/// Threads inherit both, so only this one hears the signals, when it asks.
sigset_t prepare_threads() {
  // A connection's thread parses and binds. At the limits of nesting, that takes most of the usual
  // 8 MiB.
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 64 << 20);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);

  std::signal(SIGPIPE, SIG_IGN);
  sigset_t endings;
  sigemptyset(&endings);
  sigaddset(&endings, SIGTERM);
  sigaddset(&endings, SIGINT);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);
  return endings;
}

bool is_signalled_within(const sigset_t& signals, std::chrono::milliseconds time) {
  const timespec span{time.count() / 1000, time.count() % 1000 * 1'000'000};
  return sigtimedwait(&signals, nullptr, &span) > 0;
}

/// Gives the running statements their time, or until another signal, and then cancels them.
void drain(const Listener& listener, Database& database, std::chrono::seconds grace,
           const sigset_t& endings) {
  constexpr std::chrono::seconds kTimeToCancel(3);
  for (Clock::time_point end = Clock::now() + grace; listener.connection_count() > 0;) {
    if (is_signalled_within(endings, std::chrono::milliseconds(10)))
      end = std::min(end, Clock::now());
    if (Clock::now() >= end) database.activity().cancel_all();
    if (Clock::now() < end + kTimeToCancel) continue;
    // Whatever is acknowledged is on disk, so a client that has stalled need not be waited for.
    log_event("info", "stopped", {{"cut_connections", listener.connection_count()}});
    std::_Exit(0);
  }
}

}  // namespace

void run_server(const Configuration& configuration) {
  if (configuration.path.empty())
    fail(ErrorCode::kBadArguments, "The server needs a folder for its tables: give --path DIR.");
  const sigset_t endings = prepare_threads();
  const bool has_tls = !configuration.certificate.empty();
  const std::unique_ptr<FileSystem> files = make_local_file_system();
  const auto log = [&](const Activity::Record& record) {
    if (configuration.logs_queries || record.error) log_statement(record);
  };
  {
    Database database(*files, configuration.path, configuration.settings,
                      Serving{configuration.queries,
                              configuration.user_files.empty() ? configuration.path + "/user_files"
                                                               : configuration.user_files,
                              log});
    Listener listener(
        configuration.listen_host, static_cast<int>(configuration.http_port), configuration.http,
        has_tls ? std::make_optional<TlsIdentity>(configuration.certificate, configuration.key)
                : std::nullopt);
    if (!listener.is_only_loopback() && !database.has_any_password())
      fail(ErrorCode::kBadArguments,
           "To listen on {}, some user needs a password. Set one first:\n  tallystick local --path "
           "{} -q \"ALTER USER default IDENTIFIED BY '...'\"",
           excerpt(configuration.listen_host), printable(configuration.path));
    if (!listener.is_only_loopback() && !has_tls)
      log_event("warning", "no_tls",
                {{"message", "Passwords and rows cross the network as plain text."}});
    Sessions sessions(database, configuration.settings);
    Routes routes(database, sessions, listener);
    listener.start(routes);
    const std::string& host = configuration.listen_host;
    log_event("info", "ready",
              {{"url", fmt::format("{}://{}:{}", has_tls ? "https" : "http",
                                   host.find(':') == std::string::npos ? host : '[' + host + ']',
                                   listener.port())},
               {"path", configuration.path},
               {"version", std::string(kOwnVersion)}});
    do {
      database.activity().add_sample(database.measure());
      sessions.sweep();
    } while (!is_signalled_within(endings, std::chrono::seconds(1)));
    log_event("info", "stopping");
    listener.stop();
    drain(listener, database, std::chrono::seconds(configuration.stop_seconds), endings);
  }
  log_event("info", "stopped");
}

}  // namespace tallystick
