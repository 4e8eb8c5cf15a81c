#pragma once

#include <string>
#include <string_view>

#include "base/query_context.h"
#include "engine/database.h"
#include "io/file_system.h"
#include "io/held_data.h"
#include "plan/binder.h"
#include "sql/ast.h"

namespace tallystick {

/// Gives a setting its value, or a parameter if `name` starts with "param_".
void assign(std::string_view name, std::string_view value, Settings& settings,
            Parameters& parameters);

/// What holds for one statement, besides its own text.
struct Occasion {
  /// For assign().
  std::vector<std::pair<std::string, std::string>> values;
  std::string database;  ///< Empty for the session's.
  std::string query_id;  ///< Empty for a new one.
  std::string address;
  std::uint64_t client_protocol_version = 0;
  std::vector<ExternalTable> external_tables;
  /// Hears of the settings before the statement starts.
  std::function<void(const Settings&)> on_settings;
};

/// The one door to the engine. It keeps its temporary tables and what SET and USE have changed, and
/// runs one statement at a time.
class Session {
 public:
  /// On a server, it has the grants of the user that `settings` name, who must have logged in.
  Session(Database& database, Settings settings, Parameters parameters);

  /// Writes the result in the statement's format, or else in `default_format`. If the statement
  /// fails, no file is changed, and no result is written unless it had passed a megabyte.
  /// `input` has the rows of an INSERT that gives only their format.
  void execute(const sql::Statement& statement, std::string_view default_format, Output& output,
               QueryMonitor& monitor, const Input& input = {}, const Occasion& occasion = {});

  /// For a front that builds syntax trees of its own. All that `work` does is one statement: it
  /// has one place in the queue, one budget and one entry in the log, of this `kind` and `text`.
  /// It must check the grants for what it changes.
  void perform(std::string_view kind, std::string text, QueryMonitor& monitor,
               const Occasion& occasion, const std::function<void(BindContext&)>& work);

 private:
  void enter(const sql::Statement& statement, std::string_view kind, std::string text,
             QueryMonitor& monitor, const Occasion& occasion,
             const std::function<void(BindContext&)>& work);
  void run(BindContext& context, const Format& format, Output& output, const Input& input);

  Database& database_;
  Settings settings_;
  Parameters parameters_;
  Catalog temporary_;
};

}  // namespace tallystick
