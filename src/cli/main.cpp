#include <sys/resource.h>
#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>

#include <unistd.h>
#include "base/settings.h"
#include "base/version.h"
#include "cli/client.h"
#include "cli/cluster.h"
#include "cli/local.h"
#include "cli/migrate.h"
#include "cli/terminal.h"
#include "server/server.h"

namespace tallystick {
namespace {

CLI::App& add_command(CLI::App& program, const std::string& name, const std::string& description) {
  CLI::App& command = *program.add_subcommand(name, description);
  command.set_version_flag("--version", program.version());
  return command;
}

void add_statement_flags(CLI::App& command, StatementOptions& options) {
  command.allow_extras();
  CLI::Option* query =
      command.add_option("-q,--query", options.queries, "Statements, split at ';'.");
  query->allow_extra_args(false)->type_name("SQL");
  command.add_option("--queries-file", options.queries_file, "A file of statements.")
      ->type_name("FILE")
      ->excludes(query);
  command
      .add_option("-f,--format,--output-format", options.format,
                  "PrettyCompact on a terminal, and TabSeparated elsewhere.")
      ->type_name("FORMAT");
  // Scripts for ClickHouse's own programs have these.
  command.add_flag("-m,--multiline,-n,--multiquery")->group("");
  command.add_flag("-t,--time", options.prints_time,
                   "Print each statement's seconds on standard error.");
  command.add_flag("--progress", options.shows_progress,
                   "Print the closing line even without a terminal.");

  for (const SettingDefinition& setting : setting_definitions()) {
    const std::string name(setting.name);
    const auto keep = [&options, name](const std::string& value) {
      options.settings.emplace_back(name, value);
    };
    command.add_option_function<std::string>("--" + name, keep, std::string(setting.description))
        ->type_name("VALUE")
        ->group("Settings")
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  }
  command.footer(
      "--param_NAME=VALUE gives {NAME:Type} its value.\n"
      "With no statements given, a terminal gets a prompt, and other input is read as SQL.");
}

void add_location_flags(CLI::App& command, Location& location) {
  command
      .add_option("--catalog", location.catalog,
                  "postgresql://..., to share the tables with other servers.")
      ->type_name("URL");
  command
      .add_option("--parts", location.parts,
                  "s3://bucket/folder, or a folder, for the rows of the tables.")
      ->type_name("URL");
  command
      .add_option("--parts-cache", location.cache_bytes,
                  "The most that is kept of parts on S3, in tmp_path. 10 GiB unless given.")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("BYTES");
  command
      .add_option("--ray", location.ray,
                  "HOST:PORT of a Ray cluster that this machine is in. Large scans run there.")
      ->type_name("ADDRESS");
}

struct LocalCommand {
  explicit LocalCommand(CLI::App& program)
      : command(add_command(program, "local", "Run SQL over files and tables, with no server.")) {
    command
        .add_option("--path", location.path,
                    "The folder that keeps the tables. Without it, nothing is kept.")
        ->type_name("DIR");
    add_location_flags(command, location);
    add_statement_flags(command, options);
  }

  void run() {
    options.other_flags = command.remaining();
    run_local(options, location);
  }

  CLI::App& command;
  StatementOptions options;
  Location location;
};

struct ClientCommand {
  explicit ClientCommand(CLI::App& program)
      : command(add_command(program, "client", "Run SQL on a server, over HTTP.")) {
    command.set_help_flag("--help", "Print this help message and exit");
    command.add_option("-h,--host", address.host, "The server's name or address, without http://.")
        ->check([](const std::string& host) {
          return host.find('/') == std::string::npos
                     ? ""
                     : "Give the name alone, and use --port and --secure for the rest of a URL.";
        })
        ->capture_default_str();
    command
        .add_option("--port", address.port,
                    "Its port for HTTP, and not that of Elasticsearch's API.")
        ->capture_default_str()
        ->check(CLI::Range(1, UINT16_MAX));
    command.add_option("-u,--user", address.user, "Who logs in.")->capture_default_str();
    command
        .add_option("--password", address.password,
                    "Others on the machine can see a flag, but not the variable.")
        ->envname("TALLYSTICK_PASSWORD");
    command.add_flag("--ask-password", asks_password, "Ask for the password at the terminal.");
    command.add_option("-d,--database", database, "The one to start in.");
    command.add_flag("-s,--secure", address.is_secure, "Use TLS.");
    command
        .add_option("--ca-file", address.ca_file,
                    "The certificates to trust, if not the machine's. It implies --secure.")
        ->type_name("FILE");
    add_statement_flags(command, options);
  }

  void run() {
    options.other_flags = command.remaining();
    if (const char* typed = asks_password ? getpass("Password: ") : nullptr)
      address.password = typed;
    address.is_secure = address.is_secure || !address.ca_file.empty();
    run_client(options, address, database);
  }

  CLI::App& command;
  StatementOptions options;
  ServerAddress address;
  std::string database;
  bool asks_password = false;
};

struct ServerCommand {
  explicit ServerCommand(CLI::App& program)
      : command(
            add_command(program, "server",
                        "Serve ClickHouse's and Elasticsearch's clients, and the web console.")) {
    command.add_option("--path", location.path, "The folder that keeps the tables.")
        ->type_name("DIR");
    add_location_flags(command, location);
    command
        .add_option("--shard", location.shard,
                    "Reads and writes this shard of a cluster as its local table. From 1.")
        ->check(CLI::Range(1, 256))
        ->type_name("N");
    command
        .add_option("--listen-host", host,
                    "127.0.0.1 unless given. Any that is not loopback needs a password.")
        ->type_name("HOST");
    command.add_option("--http-port", port, "8123 unless given. 0 is any free one.")
        ->type_name("PORT");
    command
        .add_option("--es-port", elastic_port,
                    "For Elasticsearch's API: 9200 unless given. 0 is any free one.")
        ->type_name("PORT");
    command
        .add_option("--config", file,
                    "A TOML file, also for TLS and limits. A flag overrides what it says.")
        ->type_name("FILE");
  }

  void run() const {
    Configuration configuration;
    if (!file.empty()) configuration.read(file);
    Location& own = configuration.location;
    if (command.count("--path") > 0) own.path = location.path;
    if (command.count("--catalog") > 0) own.catalog = location.catalog;
    if (command.count("--parts") > 0) own.parts = location.parts;
    if (command.count("--parts-cache") > 0) own.cache_bytes = location.cache_bytes;
    if (command.count("--ray") > 0) own.ray = location.ray;
    if (command.count("--shard") > 0) own.shard = location.shard;
    configuration.listen_host = host.value_or(configuration.listen_host);
    if (port) configuration.http_port = *port;
    if (elastic_port) configuration.es_port = *elastic_port;
    run_server(configuration);
  }

  CLI::App& command;
  std::string file;
  Location location;
  std::optional<std::string> host;
  std::optional<std::uint16_t> port;
  std::optional<std::uint16_t> elastic_port;
};

int run(int argc, char** argv) {
  CLI::App program("Tallystick: exact, fast aggregation with ClickHouse's SQL.", "tallystick");
  program.set_version_flag("--version", "Tallystick " + std::string(kOwnVersion));
  program.require_subcommand(1);
  LocalCommand local(program);
  ServerCommand server(program);
  ClientCommand client(program);
  int status = 0;
  add_migrate(program, status);
  program.add_subcommand("cluster", "Start a Ray cluster, run SQL on it, and end it.");
  if (argc > 1 && std::string_view(argv[1]) == "cluster") run_cluster({argv + 2, argv + argc});
  try {
    program.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return program.exit(argc == 1 ? CLI::CallForHelp() : error) == 0 ? 0 : 1;
  }
  if (local.command) local.run();
  if (server.command) server.run();
  if (client.command) client.run();
  return status;
}

}  // namespace
}  // namespace tallystick

int main(int argc, char** argv) {
  // A write past the limit on a file's size then fails, as one to a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  // This thread parses and binds. At the limits of nesting, that takes most of the usual 8 MiB.
  if (rlimit stack{}; getrlimit(RLIMIT_STACK, &stack) == 0) {
    stack.rlim_cur = std::clamp<rlim_t>(64 << 20, stack.rlim_cur, stack.rlim_max);
    setrlimit(RLIMIT_STACK, &stack);
  }
  // Without --path, each large part is an open file.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  try {
    return tallystick::run(argc, argv);
  } catch (const std::exception& error) {
    tallystick::print_error(error);
    return 1;
  }
}
