#include "catalog/store.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <ctime>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include "base/text.h"
#include "catalog/records.h"
#include "catalog/snapshot_reader.h"

namespace tallystick {
namespace {

constexpr std::int64_t kTokenSeconds = std::int64_t{7} * 24 * 60 * 60;

constexpr std::array kSchema = {
    "CREATE TABLE IF NOT EXISTS format (version BIGINT NOT NULL, syncs BIGINT NOT NULL)",
    "CREATE TABLE IF NOT EXISTS databases (name BLOB PRIMARY KEY)",
    "CREATE TABLE IF NOT EXISTS tables (id BIGINT PRIMARY KEY, record BLOB NOT NULL)",
    "CREATE TABLE IF NOT EXISTS parts (name BLOB PRIMARY KEY, table_id BIGINT NOT NULL, record "
    "BLOB NOT NULL)",
    "CREATE TABLE IF NOT EXISTS blobs (name BLOB PRIMARY KEY, bytes BLOB NOT NULL)",
    "CREATE TABLE IF NOT EXISTS tokens (table_id BIGINT, token BLOB, time BIGINT NOT NULL, PRIMARY "
    "KEY (table_id, token))",
    "CREATE TABLE IF NOT EXISTS users (name BLOB PRIMARY KEY, record BLOB NOT NULL)",
    "CREATE TABLE IF NOT EXISTS notes (name BLOB PRIMARY KEY, record BLOB NOT NULL)",
    "CREATE TABLE IF NOT EXISTS clusters (name BLOB PRIMARY KEY, record BLOB NOT NULL)",
    "CREATE TABLE IF NOT EXISTS home (name BLOB NOT NULL)",
    "CREATE INDEX IF NOT EXISTS tokens_by_time ON tokens (time)",
};

constexpr const char* kHomeMark = "catalog";

std::map<std::int64_t, const Table*> by_id(const Snapshot& snapshot) {
  std::map<std::int64_t, const Table*> tables;
  for (const auto& [name, table] : snapshot.tables) tables.emplace(table->about->id, table.get());
  return tables;
}

const Parts& stored_parts(const Table* table) {
  static const Parts kNone;
  return table == nullptr || table->about->engine == Engine::kMemory ? kNone : table->parts;
}

}  // namespace

Store::Store(const Location& location, PartFolder& folder) : folder_(folder) {
  if (!location.catalog.empty()) {
    if (location.parts.empty())
      fail(ErrorCode::kBadArguments,
           "With --catalog, give --parts too: a place that all its servers reach.");
    path_ = "in PostgreSQL";
    sql_ = open_postgres(location.catalog);
    prepare(*sql_, true);
    sharing_ = std::make_unique<Sharing>(*sql_, folder);
  } else if (!location.path.empty()) {
    path_ = location.path + "/catalog.sqlite";
    make_folder(location.path);
    lock_ = lock_folder(location.path);
    if (!lock_)
      fail(ErrorCode::kCannotOpenFile,
           "Another process is using {}. Only one at a time can have its tables open.",
           printable(location.path));
  } else if (!location.parts.empty()) {
    fail(ErrorCode::kBadArguments, "With --parts, give --path or --catalog too.");
  }
  if (!path_.empty()) find_home(location);
}

SqlConnection& Store::sql() {
  if (sql_) return *sql_;
  std::unique_ptr<SqlConnection> fresh = open_sqlite(path_);
  prepare(*fresh, false);
  sql_ = std::move(fresh);
  return *sql_;
}

void Store::prepare(SqlConnection& sql, bool is_shared) {
  sql.run("BEGIN");
  if (is_shared) {
    sql.run("SELECT pg_advisory_xact_lock(0, 0)");
    if (!sql.number("SELECT 1::bigint WHERE to_regnamespace('tallystick') IS NOT NULL"))
      sql.run("CREATE SCHEMA tallystick");
  }
  sql.run(kSchema[0]);
  const std::optional<std::int64_t> version = sql.number("SELECT version FROM format");
  if (version > kNewestVersion)
    fail(ErrorCode::kNotImplemented, "The catalog {} was written by a later release of Tallystick.",
         printable(path_));
  if (!version) sql.run("INSERT INTO format VALUES (1, 0)");
  if (!version && is_shared) sql.run("CREATE DOMAIN blob AS bytea");
  if (!version || !is_shared)
    std::ranges::for_each(kSchema, [&](const char* statement) { sql.run(statement); });
  if (!version && is_shared) Sharing::make_tables(sql);
  if (!version && !is_shared && !path_.empty()) {
    const std::string own = std::filesystem::path(path_).replace_filename("parts");
    if (!make_local_file_system()->list(own).empty())
      fail(ErrorCode::kDamagedData,
           "{} is missing or empty, but {} has files. Put the catalog back, or move them away.",
           printable(path_), printable(own));
  }
  sql.run("COMMIT");
}

/// Under --parts, a catalog has a folder of its own, so that it never cleans up another's files.
void Store::find_home(const Location& location) {
  std::string home;
  const auto look = [&] {
    sql().run("SELECT name FROM home", {}, [&](SqlRow row) { home = bytes_of(row[0]); });
  };
  look();
  if (location.parts.empty() && home.empty()) return;
  if (home.empty()) {
    sql().run("BEGIN");
    if (sharing_) sql().run("LOCK TABLE home");
    look();
    if (home.empty() && sql().number("SELECT count(*) FROM parts") != 0)
      fail(ErrorCode::kBadArguments,
           "The tables in {} were made without --parts. Move them with BACKUP and RESTORE.",
           printable(location.path));
    if (std::random_device chance; home.empty()) {
      home = fmt::format("{:08x}{:08x}", chance(), chance());
      folder_.files.create(fmt::format("{}/{}/{}", folder_.path, home, kHomeMark))->commit();
      sql().run("INSERT INTO home VALUES ($1)", {home});
    }
    sql().run("COMMIT");
  }
  folder_.path += '/' + home;
  if (location.parts.empty() || !folder_.files.exists(folder_.path + '/' + kHomeMark))
    fail(ErrorCode::kBadArguments, "--parts must be the place that has this catalog's folder {}.",
         home);
}

SnapshotPtr Store::load(const Snapshot& known) {
  if (path_.empty()) return nullptr;
  SnapshotPtr snapshot;
  const auto read = [&](const Sharing::News& news) {
    PartFiles gone;
    snapshot = std::make_shared<const Snapshot>(
        read_snapshot(sql(), known, news, folder_, "The catalog " + printable(path_), gone));
    if (sharing_) sharing_->pin(gone);
  };
  if (sharing_) {
    sharing_->catch_up(read);
    return snapshot;
  }
  read({.is_everything = true});
  for (const auto& [id, table] : by_id(*snapshot)) {
    // Its rows have gone, so they may be sent again.
    if (table->about->engine == Engine::kMemory)
      sql().run("DELETE FROM tokens WHERE table_id = $1", {id});
  }
  return snapshot;
}

std::vector<std::string> Store::strays(std::span<const FolderEntry> listed, const Snapshot& newest,
                                       const std::set<std::uint32_t>& writers) {
  std::set<std::string> needed = sharing_ ? sharing_->retired() : std::set<std::string>();
  for (const auto& [name, table] : newest.tables) {
    for (const PartPtr& part : table->parts) {
      for (const auto& file : part->files()) needed.insert(file->record().name);
    }
  }
  std::vector<std::string> paths;
  for (const FolderEntry& entry : listed) {
    const std::optional<std::uint32_t> writer = writer_of(entry.name);
    // An unfinished file does not say whose it is.
    if (writer ? !writers.contains(*writer) &&
                     !needed.contains(entry.name.substr(0, entry.name.find('.')))
               : entry.name.starts_with(".tallystick-") && writers.empty())
      paths.push_back(folder_.path + '/' + entry.name);
  }
  // The commit that has retired one may have been cut off before its sync.
  if (!paths.empty() && !sharing_ && !commit_nothing()) paths.clear();
  return paths;
}

bool Store::has(const Token& token) {
  bool is_there = false;
  sql().run(
      "SELECT 1 FROM tokens WHERE table_id = $1 AND token = $2 AND time >= $3",
      {static_cast<std::int64_t>(token.table), token.text, std::time(nullptr) - kTokenSeconds},
      [&](SqlRow) { is_there = true; });
  return is_there;
}

void Store::save(const Snapshot& before, const Snapshot& after, const std::set<Token>& tokens,
                 const std::set<std::uint64_t>& forgotten) {
  if (path_.empty() && !sql_ && tokens.empty()) return;
  Naming files;
  PartFiles added;
  PartFiles retired;
  bool is_committing = false;
  try {
    sql().run("BEGIN");
    if (!path_.empty()) write_tables(before, after, files);
    for (const std::uint64_t table : forgotten)
      sql().run("DELETE FROM tokens WHERE table_id = $1", {static_cast<std::int64_t>(table)});
    const std::int64_t now = std::time(nullptr);
    if (!tokens.empty()) sql().run("DELETE FROM tokens WHERE time < $1", {now - kTokenSeconds});
    for (const Token& token : tokens)
      sql().run("INSERT INTO tokens VALUES ($1, $2, $3)",
                {static_cast<std::int64_t>(token.table), token.text, now});
    std::ranges::set_difference(files.after, files.before, std::inserter(added, added.end()));
    std::ranges::set_difference(files.before, files.after, std::inserter(retired, retired.end()));
    if (sharing_) sharing_->seal(after.last_number, added, retired);
    is_committing = true;
    sql().run("COMMIT");
  } catch (const Error& error) {
    if (sql_) sql_->roll_back();
    if (!is_committing) throw;
    settle(error, added);
  }
  for (const auto& file : added) file->set_named(true);
  if (sharing_) {
    sharing_->pin(retired);
    sharing_->advance();
  } else {
    for (const auto& file : retired) file->set_named(false);
  }
}

/// After a COMMIT has failed. Throws unless it was made all the same.
void Store::settle(const Error& failure, const PartFiles& added) {
  if (sharing_) {
    const std::optional<bool> is_made = sharing_->has_committed();
    if (is_made == true) return;
    if (is_made) fail(failure.code(), "{} Nothing is changed.", failure.what());
  } else if (failure.code() == ErrorCode::kNotEnoughSpace || commit_nothing()) {
    // A commit whose sync has failed may still lie in the log, until another is written over it. A
    // full disk has taken no whole one.
    throw Error(failure);
  }
  for (const auto& file : added) file->set_named(true);
  fail(failure.code(), "{} {}", failure.what(),
       sharing_ ? "The change is made whole or not at all, but there is no telling which."
                : "The change is not made, but may be found whole after a crash.");
}

void Store::log(std::int64_t table, std::string_view part) {
  if (sharing_) sharing_->log(table, part);
}

/// Syncs the log, and returns whether that worked.
bool Store::commit_nothing() {
  try {
    sql().run("UPDATE format SET syncs = syncs + 1");
    return true;
  } catch (const Error&) {
    sql_->roll_back();
    return false;
  }
}

void Store::write_lists(const Snapshot& before, const Snapshot& after) {
  if (before.databases != after.databases || before.users != after.users ||
      before.notes != after.notes || before.clusters != after.clusters)
    log(0);
  if (before.clusters != after.clusters) {
    sql().run("DELETE FROM clusters");
    for (const auto& [name, weights] : after.clusters)
      sql().run("INSERT INTO clusters VALUES ($1, $2)", {name, cluster_record(weights)});
  }
  if (before.databases != after.databases) {
    sql().run("DELETE FROM databases");
    for (const std::string& name : after.databases)
      sql().run("INSERT INTO databases VALUES ($1)", {name});
  }
  if (before.users != after.users) {
    sql().run("DELETE FROM users");
    for (const auto& [name, user] : *after.users)
      sql().run("INSERT INTO users VALUES ($1, $2)", {name, user_record(user)});
  }
  if (before.notes != after.notes) {
    sql().run("DELETE FROM notes");
    for (const auto& [name, text] : *after.notes)
      sql().run("INSERT INTO notes VALUES ($1, $2)", {name, note_record(text)});
  }
}

void Store::write_tables(const Snapshot& before, const Snapshot& after, Naming& files) {
  write_lists(before, after);
  auto old_tables = by_id(before);
  for (const auto [id, table] : by_id(after)) {
    const auto found = old_tables.extract(id);
    const Table* old = found ? found.mapped() : nullptr;
    if (old == table) continue;
    if (const std::int64_t version = version_for(*table->about); old == nullptr && version > 1)
      sql().run("UPDATE format SET version = $1 WHERE version < $1", {version});
    if (old == nullptr || old->about != table->about || old->drift != table->drift ||
        old->has_expired_rows != table->has_expired_rows || old->stream != table->stream) {
      sql().run(
          "INSERT INTO tables VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET record = "
          "excluded.record",
          {id, table_record(*table)});
      log(id);
    }
    write_parts(id, stored_parts(old), stored_parts(table), files);
  }
  for (const auto [id, table] : old_tables) {
    sql().run("DELETE FROM tables WHERE id = $1", {id});
    log(id);
    sql().run("DELETE FROM tokens WHERE table_id = $1", {id});
    write_parts(id, stored_parts(table), {}, files);
  }
  for (const auto& file : files.before) {
    if (file->blob() && !files.after.contains(file))
      sql().run("DELETE FROM blobs WHERE name = $1", {file->record().name});
  }
  for (const auto& file : files.after) {
    if (const auto& blob = file->blob(); blob && !files.before.contains(file))
      sql().run("INSERT INTO blobs VALUES ($1, $2)", {file->record().name, *blob});
  }
}

void Store::write_parts(std::int64_t table, const Parts& before, const Parts& after,
                        Naming& files) {
  // An insert changes only the end.
  const auto [old_from, new_from] = std::ranges::mismatch(before, after);
  const std::unordered_set<PartPtr> old_parts(old_from, before.end());
  const std::unordered_set<PartPtr> new_parts(new_from, after.end());
  for (const PartPtr& part : old_parts) {
    if (new_parts.contains(part)) continue;
    sql().run("DELETE FROM parts WHERE name = $1", {part->name()});
    log(table, part->name());
    for (const auto& file : part->files()) files.before.insert(file);
  }
  for (const PartPtr& part : new_parts) {
    if (old_parts.contains(part)) continue;
    sql().run("INSERT INTO parts VALUES ($1, $2, $3)", {part->name(), table, part_record(*part)});
    log(table, part->name());
    for (const auto& file : part->files()) files.after.insert(file);
  }
}

}  // namespace tallystick
