#include "server/server.h"

#include <fmt/format.h>
#include <pthread.h>
#include <csignal>
#include <cstdlib>
#include "base/text.h"
#include "base/version.h"
#include "elastic/front.h"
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
void drain(const std::function<std::size_t()>& connection_count, Database& database,
           std::chrono::seconds grace, const sigset_t& endings) {
  constexpr std::chrono::seconds kTimeToCancel(3);
  for (Clock::time_point end = Clock::now() + grace; connection_count() > 0;) {
    if (is_signalled_within(endings, std::chrono::milliseconds(10)))
      end = std::min(end, Clock::now());
    if (Clock::now() >= end) database.activity().cancel_all();
    if (Clock::now() < end + kTimeToCancel) continue;
    // Whatever is acknowledged is on disk, so a client that has stalled need not be waited for.
    log_event("info", "stopped", {{"cut_connections", connection_count()}});
    std::_Exit(0);
  }
}

std::unique_ptr<Listener> listen(const Configuration& configuration, std::uint64_t port) {
  return std::make_unique<Listener>(
      configuration.listen_host, static_cast<int>(port), configuration.http,
      configuration.certificate.empty()
          ? std::nullopt
          : std::make_optional<TlsIdentity>(configuration.certificate, configuration.key));
}

/// Null if none is asked for and the usual one is taken, as by a second server on one machine.
std::unique_ptr<Listener> listen_for_elastic(const Configuration& configuration) {
  constexpr std::uint64_t kUsualPort = 9200;
  if (configuration.es_port != Configuration::kNoPort)
    return listen(configuration, configuration.es_port);
  try {
    return listen(configuration, kUsualPort);
  } catch (const Error& error) {
    log_event("warning", "no_es_port", {{"message", error.what()}});
    return nullptr;
  }
}

std::string url_of(const Configuration& configuration, const Listener& listener) {
  const std::string& host = configuration.listen_host;
  return fmt::format("{}://{}:{}", configuration.certificate.empty() ? "http" : "https",
                     host.find(':') == std::string::npos ? host : '[' + host + ']',
                     listener.port());
}

}  // namespace

void run_server(const Configuration& configuration) {
  if (configuration.location.path.empty())
    fail(ErrorCode::kBadArguments, "The server needs a folder for its tables: give --path DIR.");
  const sigset_t endings = prepare_threads();
  const bool has_tls = !configuration.certificate.empty();
  const std::unique_ptr<FileSystem> files = make_local_file_system();
  const auto log = [&](const Activity::Record& record) {
    if (configuration.logs_queries || record.error) log_statement(record);
  };
  {
    Database database(
        *files, configuration.location, configuration.settings,
        Serving{configuration.queries,
                configuration.user_files.empty() ? configuration.location.path + "/user_files"
                                                 : configuration.user_files,
                log});
    const std::unique_ptr<Listener> own = listen(configuration, configuration.http_port);
    Listener& listener = *own;
    if (!listener.is_only_loopback() && !database.has_any_password())
      fail(ErrorCode::kBadArguments,
           "To listen on {}, some user needs a password. Set one first:\n  tallystick local --path "
           "{} -q \"ALTER USER default IDENTIFIED BY '...'\"",
           excerpt(configuration.listen_host), printable(configuration.location.path));
    if (!listener.is_only_loopback() && !has_tls)
      log_event("warning", "no_tls",
                {{"message", "Passwords and rows cross the network as plain text."}});
    Sessions sessions(database, configuration.settings);
    Routes routes(database, sessions, listener);
    elastic::Front front(database, configuration.settings, configuration.es_version, log_refusal);
    const std::unique_ptr<Listener> second = listen_for_elastic(configuration);
    listener.start(routes);
    if (second) second->start(front);
    log_event("info", "ready",
              {{"url", url_of(configuration, listener)},
               {"es_url", second ? url_of(configuration, *second) : ""},
               {"path", configuration.location.path},
               {"version", std::string(kOwnVersion)}});
    std::shared_ptr<void> ingestion =
        configuration.consumes_kafka ? database.consume_kafka(configuration.settings, log_kafka)
                                     : nullptr;
    do {
      database.activity().add_sample(database.measure());
      sessions.sweep();
      front.sweep();
    } while (!is_signalled_within(endings, std::chrono::seconds(1)));
    log_event("info", "stopping");
    listener.stop();
    if (second) second->stop();
    ingestion.reset();
    drain([&] { return listener.connection_count() + (second ? second->connection_count() : 0); },
          database, std::chrono::seconds(configuration.stop_seconds), endings);
  }
  log_event("info", "stopped");
}

}  // namespace tallystick
