#include "cli/statements.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>
#include <climits>
#include <iostream>
#include <iterator>
#include <ranges>
#include "base/text.h"
#include "cli/progress.h"
#include "cli/prompt.h"
#include "cli/terminal.h"
#include "formats/format.h"
#include "io/text_file.h"
#include "sql/parser.h"

namespace tallystick {
namespace {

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

std::uint64_t peak_of_process() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::uint64_t>(usage.ru_maxrss) * 1024;
}

class Runner {
 public:
  Runner(const StatementOptions& options, const Execute& execute, bool are_remote)
      : options_(options), execute_(execute), are_remote_(are_remote) {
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

  /// Of functions, formats, settings, tables and their columns.
  [[nodiscard]] std::set<std::string> known_names() const {
    struct Lines final : Output {
      void write(std::string_view bytes) override { text += bytes; }
      std::string text;
    } lines;
    std::string query = "SELECT name FROM system.databases";
    for (const char* table :
         {"functions", "table_functions", "formats", "settings", "tables", "columns"})
      query += fmt::format(" UNION ALL SELECT name FROM system.{}", table);
    QueryMonitor monitor;
    try {
      execute_(sql::Parser(query).next().value_or(sql::Statement()), "TabSeparatedRaw", lines,
               monitor, {});
    } catch (const Error&) {
      return {};
    }
    std::set<std::string> names;
    for (const auto line : trim(lines.text) | std::views::split('\n'))
      names.emplace(line.begin(), line.end());
    return names;
  }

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
      execute_(statement, format_, output, monitor, has_input ? read_standard_input : Input());
    }
    if (options_.prints_time) fmt::print(stderr, "{:.4f}\n", seconds_since(start));
    if ((has_terminal || options_.shows_progress) &&
        !std::holds_alternative<sql::Set>(statement.body)) {
      fmt::print(stderr, "{}\n",
                 closing_line(monitor, seconds_since(start),
                              are_remote_ ? monitor.peak_memory.load() : peak_of_process()));
    }
  }

  const StatementOptions& options_;
  const Execute& execute_;
  bool are_remote_;
  std::string_view format_;
};

}  // namespace

std::vector<std::pair<std::string, std::string>> StatementOptions::values() const {
  std::vector values = settings;
  for (auto flag = other_flags.begin(); flag != other_flags.end(); ++flag) {
    const std::size_t equals = flag->find('=');
    if (!flag->starts_with("--") ||
        (equals == std::string::npos && flag + 1 == other_flags.end())) {
      fail(ErrorCode::kBadArguments,
           "{} is not a flag with a value. SQL goes after -q, in quotes; see --help.",
           excerpt(*flag));
    }
    const std::string name = flag->substr(2, equals - 2);
    values.emplace_back(name, equals != std::string::npos ? flag->substr(equals + 1) : *++flag);
  }
  return values;
}

void run_statements(const StatementOptions& options, const Execute& execute, bool are_remote) {
  Runner runner(options, execute, are_remote);
  if (!options.queries.empty()) {
    for (const std::string& script : options.queries) runner.run_script(script);
  } else if (!options.queries_file.empty()) {
    const std::unique_ptr<ReadableFile> file =
        open_text(*make_local_file_system(), options.queries_file);
    std::string script(file->size(), '\0');
    file->read(0, script);
    runner.run_script(script);
  } else if (isatty(STDIN_FILENO) != 0) {
    run_prompt([&](std::string_view script) { runner.run_script(script); },
               [&] { return runner.known_names(); });
  } else {
    runner.run_script(std::string(std::istreambuf_iterator<char>(std::cin), {}));
  }
}

}  // namespace tallystick
