#include "catalog/sharing.h"

#include <chrono>
#include <random>
#include <thread>
#include <utility>

#include "base/error.h"

namespace tallystick {

void Sharing::make_tables(SqlConnection& sql) {
  for (const char* statement : {
           "CREATE TABLE state (version BIGINT NOT NULL, last_number BIGINT NOT NULL)",
           "INSERT INTO state VALUES (0, 0)",
           "CREATE TABLE changes (version BIGINT NOT NULL, table_id BIGINT NOT NULL, part BLOB NOT "
           "NULL)",
           "CREATE INDEX ON changes (version)",
           "CREATE TABLE retired (name BLOB NOT NULL, version BIGINT NOT NULL)",
           "CREATE TABLE processes (id BIGINT PRIMARY KEY, oldest BIGINT NOT NULL, last_commit "
           "BIGINT NOT NULL, seen TIMESTAMPTZ NOT NULL)",
       })
    sql.run(statement);
}

void Sharing::revive() {
  if (const std::uint64_t now = sql_.revive(); std::exchange(connection_, now) != now)
    has_reconnected_ = true;
}

bool Sharing::try_lock(std::int64_t key, bool yields) {
  return sql_.number(yields ? "SELECT CASE WHEN pg_try_advisory_xact_lock(-$1) THEN "
                              "pg_try_advisory_lock($1)::int::bigint END"
                            : "SELECT pg_try_advisory_lock($1)::int::bigint",
                     {key}) == 1;
}

void Sharing::announce(std::int64_t key) { sql_.run("SELECT pg_advisory_lock_shared(-$1)", {key}); }

void Sharing::unlock(std::int64_t key, std::uint64_t connection) {
  release("SELECT pg_advisory_unlock($1)", key, connection);
}

void Sharing::withdraw(std::int64_t key, std::uint64_t connection) {
  release("SELECT pg_advisory_unlock_shared(-$1)", key, connection);
}

void Sharing::release(const char* statement, std::int64_t key, std::uint64_t connection) {
  try {
    if (connection == connection_) sql_.run(statement, {key});
  } catch (const Error&) {
    return;
  }
}

bool Sharing::read_state(News& news) {
  bool is_listed = false;
  sql_.run("SELECT version, last_number FROM state, processes WHERE id = $1", {id_},
           [&](SqlRow row) {
             news.version = std::get<std::int64_t>(row[0]);
             news.last_number = std::get<std::int64_t>(row[1]);
             is_listed = true;
           });
  return is_listed;
}

void Sharing::catch_up(const std::function<void(const News&)>& read) {
  News news;
  while (!read_state(news)) {
    // It is new, or has been silent for so long that it was taken for dead.
    std::random_device chance;
    version_ = -1;
    id_ = sql_.number(
                  "INSERT INTO processes VALUES ($1, 0, 0, now()) ON CONFLICT DO NOTHING RETURNING "
                  "id",
                  {std::int64_t{chance() | 1U}})
              .value_or(0);
    folder_.writer = static_cast<std::uint32_t>(id_);
  }
  if (news.version == version_ && !has_reconnected_) return;
  try {
    sql_.run("BEGIN ISOLATION LEVEL REPEATABLE READ");
    if (!read_state(news))
      fail(ErrorCode::kNetworkError, "The catalog has taken this process for dead. Try again.");
    // A standby or a backup may lack some commits, and have given their versions to others.
    news.is_everything = has_reconnected_ || version_ < 0 || news.version < version_;
    if (!news.is_everything)
      sql_.run("SELECT table_id, part FROM changes WHERE version > $1", {version_},
               [&](SqlRow row) {
                 news.names[std::get<std::int64_t>(row[0])].emplace(bytes_of(row[1]));
               });
    read(news);
  } catch (...) {
    sql_.roll_back();
    throw;
  }
  version_ = news.version;
  has_reconnected_ = false;
  sql_.roll_back();
}

void Sharing::pin(const PartFiles& files) {
  if (files.empty()) return;
  const auto pin = std::make_shared<const std::int64_t>(version_);
  pins_.push_back(pin);
  for (const auto& file : files) file->keep(pin);
}

void Sharing::log(std::int64_t table, std::string_view part) {
  sql_.run("INSERT INTO changes VALUES ($1, $2, $3)", {version_ + 1, table, part});
}

void Sharing::seal(std::uint64_t last_number, const PartFiles& added, const PartFiles& retired) {
  // The row stays locked, so nobody takes this process for dead before the commit is seen.
  const bool is_listed =
      sql_.number("UPDATE processes SET last_commit = $2, seen = now() WHERE id = $1 RETURNING id",
                  {id_, version_ + 1})
          .has_value();
  const auto is_own = [&](const auto& file) {
    return file->blob() || writer_of(file->record().name + ".parquet") == folder_.writer.load();
  };
  if (!is_listed || !std::ranges::all_of(added, is_own) ||
      !sql_.number("UPDATE state SET version = version + 1, last_number = $2 WHERE version = $1 "
                   "RETURNING version",
                   {version_, static_cast<std::int64_t>(last_number)}))
    fail(ErrorCode::kNetworkError,
         "The catalog has taken this process for dead, so nothing is done. Try again.");
  for (const auto& file : retired) {
    if (!file->blob())
      sql_.run("INSERT INTO retired VALUES ($1, $2)", {file->record().name, version_ + 1});
  }
}

std::optional<bool> Sharing::has_committed() {
  using namespace std::chrono_literals;
  for (const auto end = std::chrono::steady_clock::now() + 30s;
       std::chrono::steady_clock::now() < end; std::this_thread::sleep_for(100ms)) {
    try {
      revive();
      // It waits for the transaction in question, if that is still open.
      const std::optional<std::int64_t> last =
          sql_.number("SELECT last_commit FROM processes WHERE id = $1 FOR UPDATE", {id_});
      return last ? std::optional(*last == version_ + 1) : std::nullopt;
    } catch (const Error&) {
      continue;
    }
  }
  return std::nullopt;
}

std::vector<std::string> Sharing::report(bool leaves) {
  std::shared_ptr<const std::int64_t> oldest;
  while (!pins_.empty() && !(oldest = pins_.front().lock())) pins_.pop_front();
  sql_.run("UPDATE processes SET oldest = $2, seen = now() WHERE id = $1",
           {id_, oldest ? *oldest : version_});
  sql_.run("DELETE FROM processes WHERE id = $1 OR seen < now() - interval '1 hour'",
           {leaves ? id_ : 0});
  const std::int64_t needed =
      sql_.number("SELECT least(version, (SELECT min(oldest) FROM processes)) FROM state")
          .value_or(0);
  sql_.run("DELETE FROM changes WHERE version <= $1", {needed});
  std::vector<std::string> paths;
  sql_.run("DELETE FROM retired WHERE version <= $1 RETURNING name", {needed}, [&](SqlRow row) {
    paths.push_back(fmt::format("{}/{}.parquet", folder_.path, bytes_of(row[0])));
  });
  return paths;
}

std::set<std::uint32_t> Sharing::writers() {
  std::set<std::uint32_t> ids;
  sql_.run("SELECT id FROM processes", {}, [&](SqlRow row) {
    ids.insert(static_cast<std::uint32_t>(std::get<std::int64_t>(row[0])));
  });
  return ids;
}

std::set<std::string> Sharing::retired() {
  std::set<std::string> names;
  sql_.run("SELECT name FROM retired", {}, [&](SqlRow row) { names.emplace(bytes_of(row[0])); });
  return names;
}

}  // namespace tallystick
