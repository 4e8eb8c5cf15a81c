#include "cli/local.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <climits>
#include <iostream>
#include <iterator>

#include "base/text.h"
#include "cli/progress.h"
#include "cli/prompt.h"
#include "cli/terminal.h"
#include "engine/session.h"
#include "formats/format.h"
#include "io/text_file.h"
#include "sql/parser.h"

namespace tallystick {
namespace {

std::pair<Settings, Parameters> given_values(const LocalOptions& options) {
  Settings settings;
  Parameters parameters;
  for (const auto& [name, value] : options.settings) assign(name, value, settings, parameters);
  for (auto flag = options.other_flags.begin(); flag != options.other_flags.end(); ++flag) {
    const std::size_t equals = flag->find('=');
    if (!flag->starts_with("--") ||
        (equals == std::string::npos && flag + 1 == options.other_flags.end())) {
      fail(ErrorCode::kBadArguments,
           "{} is not a flag with a value. SQL goes after -q, in quotes; see --help.",
           excerpt(*flag));
    }
    const std::string name = flag->substr(2, equals - 2);
    assign(name, equals != std::string::npos ? flag->substr(equals + 1) : *++flag, settings,
           parameters);
  }
  return {std::move(settings), std::move(parameters)};
}

std::size_t read_standard_input(std::span<char> out) {
  for (;;) {
    for (pollfd in{STDIN_FILENO, POLLIN, 0}; poll(&in, 1, 100) <= 0;) check_cancelled();
    const ssize_t count = read(STDIN_FILENO, out.data(), out.size());
    if (count >= 0) return count;
    if (errno != EINTR && errno != EAGAIN)
      fail(ErrorCode::kCannotReadFile, "Cannot read standard input: {}.",
           std::generic_category().message(errno));
  }
}

class StandardOutput final : public Output {
 public:
  explicit StandardOutput(ProgressBar& progress) : progress_(progress) {}

  void write(std::string_view bytes) override {
    if (bytes.empty()) return;
    if (is_terminal_) progress_.hide();
    while (!bytes.empty()) {
      // A pipe that nobody reads would hold up a larger write, and with it a cancel.
      for (pollfd out{STDOUT_FILENO, POLLOUT, 0}; !is_file_ && poll(&out, 1, 100) <= 0;)
        check_cancelled();
      const std::string_view piece = bytes.substr(0, is_file_ ? bytes.size() : PIPE_BUF);
      write_fully(STDOUT_FILENO, piece, "standard output");
      bytes.remove_prefix(piece.size());
    }
  }

 private:
  ProgressBar& progress_;
  bool is_terminal_ = isatty(STDOUT_FILENO) != 0;
  bool is_file_ = lseek(STDOUT_FILENO, 0, SEEK_CUR) >= 0;
};

class Local {
 public:
  Local(const LocalOptions& options, FileSystem& files,
        const std::pair<Settings, Parameters>& values)
      : options_(options),
        database_(files, options.path, values.first),
        session_(database_, values.first, values.second) {
    const char* usual = isatty(STDOUT_FILENO) != 0 ? "PrettyCompact" : "TabSeparated";
    format_ = find_format(options.format.empty() ? usual : options.format).name;
  }

  void run_script(std::string_view script) {
    sql::Parser parser(script);
    while (true) {
      const Clock::time_point start = Clock::now();
      const std::optional<sql::Statement> statement = parser.next();
      if (!statement) return;
      run_statement(*statement, start);
    }
  }

  [[nodiscard]] Session& session() { return session_; }

 private:
  void run_statement(const sql::Statement& statement, Clock::time_point start) {
    // With --time, standard error is for programs to read.
    const bool has_terminal = isatty(STDERR_FILENO) != 0 && !options_.prints_time;
    QueryMonitor monitor;
    monitor.warn = [has_terminal](std::string_view message) {
      fmt::print(stderr, "{}Warning: {}\n", has_terminal ? kWipeLine : "", message);
    };
    {
      const CancelOnInterrupt interrupt(monitor);
      ProgressBar progress(monitor, start, has_terminal);
      StandardOutput output(progress);
      const bool has_input = (!options_.queries.empty() || !options_.queries_file.empty()) &&
                             isatty(STDIN_FILENO) == 0;
      session_.execute(statement, format_, output, monitor,
                       has_input ? read_standard_input : Input());
    }
    if (options_.prints_time) fmt::print(stderr, "{:.4f}\n", seconds_since(start));
    if ((has_terminal || options_.shows_progress) &&
        !std::holds_alternative<sql::Set>(statement.body)) {
      fmt::print(stderr, "{}\n", closing_line(monitor, seconds_since(start)));
    }
  }

  const LocalOptions& options_;
  Database database_;
  Session session_;
  std::string_view format_;
};

}  // namespace

void run_local(const LocalOptions& options) {
  const std::unique_ptr<FileSystem> files = make_local_file_system();
  Local local(options, *files, given_values(options));
  if (!options.queries.empty()) {
    for (const std::string& script : options.queries) local.run_script(script);
  } else if (!options.queries_file.empty()) {
    const std::unique_ptr<ReadableFile> file = open_text(*files, options.queries_file);
    std::string script(file->size(), '\0');
    file->read(0, script);
    local.run_script(script);
  } else if (isatty(STDIN_FILENO) != 0) {
    run_prompt([&](std::string_view script) { local.run_script(script); },
               [&] { return local.session().known_names(); });
  } else {
    local.run_script(std::string(std::istreambuf_iterator<char>(std::cin), {}));
  }
}

}  // namespace tallystick
