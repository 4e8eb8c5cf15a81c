#include "engine/session.h"

#include "base/text.h"
#include "column/time_zone.h"
#include "engine/authorization.h"
#include "engine/outfile.h"
#include "engine/statements.h"
#include "io/confined_files.h"
#include "plan/system_tables.h"
#include "sql/parser.h"
#include "sql/secrets.h"
#include "tables/checks.h"

namespace tallystick {
namespace {

/// Holds the start of a result back, so that the statement can still fail cleanly or start again.
class HeldOutput final : public Output {
 public:
  explicit HeldOutput(Output& output) : output_(output) {}

  void write(std::string_view bytes) override {
    if (has_begun_) {
      output_.write(bytes);
    } else if (held_.append(bytes).size() > kHeldBytes) {
      release();
    }
  }
  void release() {
    has_begun_ = true;
    output_.write(std::exchange(held_, {}));
  }
  [[nodiscard]] bool has_begun() const { return has_begun_; }

 private:
  static constexpr std::size_t kHeldBytes = 1 << 20;

  Output& output_;
  std::string held_;
  bool has_begun_ = false;
};

/// Without the rows of an insert.
std::string shown_text(const sql::Statement& statement) {
  std::string_view text = statement.own_text;
  const sql::Insert::Data* data = statement.data();
  if (data != nullptr && !data->text.empty()) text = {text.begin(), data->text.begin()};
  return sql::without_secret(trim(text).substr(0, Activity::kLongestText));
}

/// These must get through to a server that is full, to say why and to end it.
bool passes_queue(const sql::Statement& statement) {
  const auto* select = std::get_if<sql::Select>(&statement.body);
  std::size_t selects = 0;
  for (sql::Token token = sql::read_token(select != nullptr ? statement.own_text : "", 0);
       token.kind != sql::TokenKind::kEnd;
       token = sql::read_token(statement.own_text, token.position + token.text.size()))
    selects += token.is("SELECT") ? 1 : 0;
  const sql::Expression* table = select != nullptr && select->joins.empty() && selects == 1
                                     ? sql::first_table(*select)
                                     : nullptr;
  return std::holds_alternative<sql::Kill>(statement.body) ||
         (table != nullptr && table->qualifier == "system" &&
          (table->name == "processes" || table->name == "metric_log"));
}

/// Whether there may be something to merge after it.
bool makes_parts(const sql::Statement& statement) {
  const auto* insert = std::get_if<sql::Insert>(&statement.body);
  const auto* work = std::get_if<sql::Maintain>(&statement.body);
  return (insert != nullptr && std::holds_alternative<TableName>(insert->target)) ||
         (work != nullptr && work->kind >= sql::Maintain::Kind::kRefreshView) ||
         std::holds_alternative<sql::Create>(statement.body) ||
         std::holds_alternative<sql::ChangeCluster>(statement.body) ||
         std::holds_alternative<sql::Alter>(statement.body);
}

}  // namespace

Session::Session(Database& database, Settings settings, Parameters parameters)
    : database_(database),
      settings_(std::move(settings)),
      parameters_(std::move(parameters)),
      temporary_(database.files_) {}

void Session::execute(const sql::Statement& statement, std::string_view default_format,
                      Output& output, QueryMonitor& monitor, const Input& input,
                      const Occasion& occasion) {
  enter(statement, kind_of(statement), shown_text(statement), monitor, occasion,
        [&](BindContext& context) {
          authorize(statement, context);
          run(context, choose_format(statement, default_format), output, input);
        });
}

void Session::perform(std::string_view kind, std::string text, QueryMonitor& monitor,
                      const Occasion& occasion, const std::function<void(BindContext&)>& work) {
  enter({}, kind, std::move(text), monitor, occasion, work);
  if (kind != "Select") database_.merger_.wake();
}

void Session::enter(const sql::Statement& statement, std::string_view kind, std::string text,
                    QueryMonitor& monitor, const Occasion& occasion,
                    const std::function<void(BindContext&)>& work) {
  const auto assign_own = [&](Settings& settings, Parameters& parameters) {
    for (const auto& [name, value, position] : statement.settings) {
      try {
        assign(name, value, settings, parameters);
      } catch (const Error& error) {
        fail(error.code(), "{}{}", error.what(), sql::point_at(statement.text, position));
      }
    }
  };
  const bool is_served = database_.resources_ != nullptr;
  Settings settings = settings_;
  Parameters parameters = parameters_;
  for (const auto& [name, value] : occasion.values) assign(name, value, settings, parameters);
  assign_own(settings, parameters);
  if (is_served && settings.tmp_path != settings_.tmp_path)
    fail(ErrorCode::kPathDenied, "Only the server's configuration can set tmp_path.");
  if (std::holds_alternative<sql::Set>(statement.body)) assign_own(settings_, parameters_);
  if (!occasion.database.empty()) settings.database = occasion.database;
  settings.query_id = occasion.query_id.empty() ? new_query_id() : occasion.query_id;
  settings.client_protocol_version =
      statement.outfile.empty() && !std::holds_alternative<sql::Insert>(statement.body)
          ? occasion.client_protocol_version
          : 0;
  if (occasion.on_settings) occasion.on_settings(settings);

  Activity::Record record{settings.query_id, settings.user, occasion.address,
                          settings.database, kind,          std::move(text)};
  QueryContext query(std::move(settings), monitor, database_.resources_.get());
  const QueryScope scope(query);
  database_.activity_.track(std::move(record), query, [&] {
    // An insert joins the queue once it has its rows, so that a slow sender holds no place.
    if (!passes_queue(statement) && statement.data() == nullptr) query.await_admission();
    VisibleTables tables(database_.catalog_, temporary_);
    const std::shared_ptr<const Users> users = tables.shared().users;
    if (is_served && !users->contains(settings_.user))
      fail(ErrorCode::kAuthenticationFailed, "The user {} has been dropped.",
           excerpt(settings_.user));
    const User* user = is_served ? &users->at(settings_.user) : nullptr;
    const std::unique_ptr<FileSystem> confined =
        is_served ? confined_to(database_.user_files_, database_.files_,
                                [user] { user->require(kMayUseFiles); })
                  : nullptr;
    const bool defines = std::holds_alternative<sql::Create>(statement.body) ||
                         std::holds_alternative<sql::Alter>(statement.body);
    BindContext context{query,
                        is_served ? *confined : database_.files_,
                        tables,
                        &parameters,
                        &statement,
                        &database_.activity_,
                        user,
                        defines,
                        occasion.external_tables,
                        database_.dictionaries_.get(),
                        database_.workers_.get()};
    if (!occasion.database.empty() && occasion.database != "system")
      tables.shared().require_database(occasion.database);
    work(context);
  });
}

void Session::run(BindContext& context, const Format& format, Output& output, const Input& input) {
  const sql::Statement& statement = *context.statement;
  while (true) {
    const std::unique_ptr<WritableFile> outfile = open_outfile(statement, context.files);
    HeldOutput held(outfile ? *outfile : output);
    try {
      run_statement(context, format, held, input, database_.activity_);
      held.release();
      if (outfile) outfile->commit();
      if (const auto* use = std::get_if<sql::ChangeDatabase>(&statement.body);
          use != nullptr && use->kind == sql::ChangeDatabase::Kind::kUse)
        settings_.database = use->name;
      if (makes_parts(statement)) database_.merger_.wake();
      return;
    } catch (const CheckFailed&) {
      held.release();
      throw;
    } catch (const TypeWidened&) {
      if (held.has_begun() && !outfile) throw;
      context.attempt = {};
      for (const auto& [call, source] : context.sources) {
        if (source) source->restart();
      }
      QueryMonitor& monitor = context.query.monitor();
      monitor.rows_read = monitor.bytes_read = monitor.splits_done = monitor.splits_total =
          monitor.result_rows = 0;
    }
  }
}

void assign(std::string_view name, std::string_view value, Settings& settings,
            Parameters& parameters) {
  constexpr std::string_view kPrefix = "param_";
  if (name.starts_with(kPrefix)) {
    parameters[std::string(name.substr(kPrefix.size()))] = value;
    return;
  }
  settings.set(name, value);
  if (name == "session_timezone" && !value.empty()) TimeZone::check(settings.session_timezone);
}

}  // namespace tallystick
