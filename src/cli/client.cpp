#include "cli/client.h"

#include <fmt/ranges.h>
#include "base/text.h"
#include "engine/insert.h"
#include "engine/outfile.h"
#include "engine/session.h"
#include "formats/compression.h"
#include "io/glob.h"

namespace tallystick {
namespace {

/// For the rows that follow it in the request.
std::string insert_text(const sql::Insert& insert, std::string_view format) {
  const auto* table = std::get_if<TableName>(&insert.target);
  if (table == nullptr)
    fail(ErrorCode::kNotImplemented, "The client sends FROM INFILE only to a table.");
  std::vector<std::string> names;
  std::ranges::transform(insert.columns, std::back_inserter(names),
                         [](const std::string& name) { return in_quotes(name, '`'); });
  const std::string listed =
      fmt::format(" ({}{})", insert.leaves_columns_out ? "* EXCEPT " : "", fmt::join(names, ", "));
  return fmt::format("INSERT INTO {}{}{} FORMAT {}\n",
                     table->database.empty() ? "" : in_quotes(table->database, '`') + '.',
                     in_quotes(table->name, '`'), names.empty() ? "" : listed, format);
}

/// It sends what SET and USE have chosen with each request, so that they outlast the server's
/// session.
class Client {
 public:
  Client(const ServerAddress& address, const Fields& values) : remote_(address) {
    for (const auto& [name, value] : values) parameters_[name] = value;
  }

  void execute(const sql::Statement& statement, std::string_view default_format, Output& output,
               QueryMonitor& monitor, const Input& input) {
    // What waits for a pipe asks this whether Ctrl-C has come.
    QueryContext context({}, monitor);
    const QueryScope scope(context);
    std::map<std::string, std::string> own = parameters_;
    own["default_format"] = choose_format(statement, default_format).name;
    for (const sql::Assignment& setting : statement.settings) own[setting.name] = setting.value;
    const auto post = [&](std::string_view text, const Input& rows, Output& to) {
      remote_.post({own.begin(), own.end()}, text, rows, to, monitor);
    };

    const sql::Insert::Data* data = statement.data();
    std::string text(statement.own_text);
    if (data != nullptr && !data->path.empty()) {
      if (is_glob(data->path))
        fail(ErrorCode::kNotImplemented,
             "The client sends one file with FROM INFILE, but {} is a pattern.",
             excerpt(data->path));
      const Format* format =
          data->format.empty() ? format_of_path(data->path) : &find_format(data->format);
      if (format == nullptr)
        fail(ErrorCode::kUnknownFormat, "{} does not tell its format. Name one with FORMAT.",
             excerpt(data->path));
      const std::unique_ptr<ReadableFile> file = files_->open(data->path);
      post(insert_text(std::get<sql::Insert>(statement.body), format->name),
           with_expansion(input_from(*file), data->path, data->path), output);
    } else if (data != nullptr && data->text.empty()) {
      if (!input) fail_for_lack_of_rows();
      post(std::string(trim(text)) + '\n', input, output);
    } else if (const std::unique_ptr<WritableFile> outfile = open_outfile(statement, *files_)) {
      post(text.erase(statement.outfile_text.begin() - statement.own_text.begin(),
                      statement.outfile_text.size()),
           {}, *outfile);
      outfile->commit();
    } else {
      post(text, {}, output);
    }
    remember(statement);
  }

 private:
  void remember(const sql::Statement& statement) {
    if (const auto* change = std::get_if<sql::ChangeDatabase>(&statement.body)) {
      using enum sql::ChangeDatabase::Kind;
      if (change->kind == kUse) parameters_["database"] = change->name;
      // The server refuses every request that names a missing one.
      const auto own = parameters_.find("database");
      if (change->kind == kDrop && own != parameters_.end() && own->second == change->name)
        parameters_.erase(own);
    }
    if (!std::holds_alternative<sql::Set>(statement.body)) return;
    for (const sql::Assignment& setting : statement.settings)
      parameters_[setting.name] = setting.value;
  }

  Remote remote_;
  std::unique_ptr<FileSystem> files_ = make_local_file_system();
  std::map<std::string, std::string> parameters_ = {{"session_id", new_query_id()},
                                                    {"send_progress_in_http_headers", "1"}};
};

}  // namespace

void run_client(const StatementOptions& options, const ServerAddress& address,
                const std::string& database) {
  Fields values = options.values();
  if (!database.empty()) values.emplace_back("database", database);
  // Someone at the prompt may take their time, and would lose their temporary tables.
  if (options.queries.empty() && options.queries_file.empty())
    values.emplace_back("session_timeout", "3600");
  Client client(address, values);
  run_statements(options, std::bind_front(&Client::execute, &client), true);
}

}  // namespace tallystick
