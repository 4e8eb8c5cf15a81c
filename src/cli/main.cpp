#include <sys/resource.h>
#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>

#include "base/settings.h"
#include "cli/local.h"
#include "cli/terminal.h"

namespace tallystick {
namespace {

const CLI::App& add_local_command(CLI::App& program, LocalOptions& options) {
  CLI::App& command =
      *program.add_subcommand("local", "Run SQL over files and tables, with no server.");
  command.allow_extras();
  command.set_version_flag("--version", "Tallystick " TALLYSTICK_VERSION);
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
  command.add_flag("-t,--time", options.prints_time,
                   "Print each statement's seconds on standard error.");
  command.add_flag("--progress", options.shows_progress,
                   "Print the closing line even without a terminal.");
  command
      .add_option("--path", options.path,
                  "The folder that keeps the tables. Without it, nothing is kept.")
      ->type_name("DIR");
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
  return command;
}

int run(int argc, char** argv) {
  CLI::App program("Tallystick: exact, fast aggregation with ClickHouse's SQL.", "tallystick");
  program.set_version_flag("--version", "Tallystick " TALLYSTICK_VERSION);
  program.require_subcommand(1);
  LocalOptions local;
  const CLI::App& command = add_local_command(program, local);
  try {
    program.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return program.exit(argc == 1 ? CLI::CallForHelp() : error) == 0 ? 0 : 1;
  }
  local.other_flags = command.remaining();
  run_local(local);
  return 0;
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
