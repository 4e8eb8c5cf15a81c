#include "catalog/store.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <ctime>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include "base/text.h"
#include "catalog/records.h"

namespace tallystick {
namespace {

constexpr std::int64_t kVersion = 1;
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
    "CREATE INDEX IF NOT EXISTS tokens_by_time ON tokens (time)",
};

using Row = std::span<const SqlConnection::Cell>;

std::string_view bytes_of(const SqlConnection::Cell& cell) {
  const auto* bytes = std::get_if<std::string_view>(&cell);
  return bytes != nullptr ? *bytes : "";
}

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

Store::Store(const std::string& path, PartFolder& folder)
    : path_(path.empty() ? "" : path + "/catalog.sqlite"), folder_(folder) {
  if (path.empty()) return;
  make_folder(path);
  lock_ = lock_folder(path);
  if (!lock_)
    fail(ErrorCode::kCannotOpenFile,
         "Another process is using {}. Only one at a time can have its tables open.",
         printable(path));
}

SqlConnection& Store::sql() {
  if (sql_) return *sql_;
  std::unique_ptr<SqlConnection> fresh = open_sqlite(path_);
  fresh->run("BEGIN");
  fresh->run(kSchema[0]);
  SqlConnection::Cell version;
  fresh->run("SELECT version FROM format", {}, [&](Row row) { version = row[0]; });
  if (version > SqlConnection::Cell(kVersion))
    fail(ErrorCode::kNotImplemented, "{} was written by a later release of Tallystick.",
         printable(path_));
  if (version == SqlConnection::Cell()) {
    if (!path_.empty() && !folder_.files.list(folder_.path).empty())
      fail(ErrorCode::kDamagedData,
           "{} is missing or empty, but {} has files. Put the catalog back, or move them away.",
           printable(path_), printable(folder_.path));
    fresh->run("INSERT INTO format VALUES ($1, 0)", {kVersion});
  }
  for (const char* statement : kSchema) fresh->run(statement);
  fresh->run("COMMIT");
  sql_ = std::move(fresh);
  return *sql_;
}

Snapshot Store::load() {
  Snapshot snapshot;
  if (path_.empty()) return snapshot;
  const std::string place = "The catalog " + printable(path_);
  sql().run("SELECT name FROM databases", {},
            [&](Row row) { snapshot.databases.emplace(bytes_of(row[0])); });
  Users users = *snapshot.users;
  sql().run("SELECT name, record FROM users", {}, [&](Row row) {
    users[std::string(bytes_of(row[0]))] = read_user_record(bytes_of(row[1]), place);
  });
  snapshot.users = std::make_shared<const Users>(std::move(users));
  Notes notes;
  sql().run("SELECT name, record FROM notes", {}, [&](Row row) {
    notes[std::string(bytes_of(row[0]))] = read_note_record(bytes_of(row[1]), place);
  });
  snapshot.notes = std::make_shared<const Notes>(std::move(notes));
  std::map<SqlConnection::Cell, Table> tables;
  sql().run("SELECT record FROM tables", {}, [&](Row row) {
    const Table table = read_table_record(bytes_of(row[0]), place);
    tables[static_cast<std::int64_t>(table.about->id)] = table;
  });

  std::unordered_set<std::string> named;
  const FindFile find_file = [&](const FileRecord& record) {
    std::optional<std::string> blob;
    sql().run("SELECT bytes FROM blobs WHERE name = $1", {record.name},
              [&](Row row) { blob = bytes_of(row[0]); });
    const auto file = std::make_shared<PartFile>(folder_, record, std::move(blob));
    file->set_named(true);
    named.insert(file->path());
    return file;
  };
  sql().run("SELECT table_id, record FROM parts", {}, [&](Row row) {
    if (!tables.contains(row[0]))
      fail(ErrorCode::kDamagedData, "{} is damaged: a part has no table.", place);
    tables[row[0]].parts.push_back(
        std::make_shared<const Part>(read_part_record(bytes_of(row[1]), find_file, place)));
  });
  for (auto& [id, table] : tables) {
    std::ranges::sort(table.parts, {}, &Part::order);
    snapshot.last_number = std::max({snapshot.last_number, table.about->id,
                                     table.parts.empty() ? 0 : table.parts.back()->order});
    // Its rows have gone, so they may be sent again.
    if (table.about->engine == Engine::kMemory)
      sql().run("DELETE FROM tokens WHERE table_id = $1", {id});
    snapshot.put(std::move(table));
  }

  // Only files that are named as ours are.
  bool is_synced = false;
  for (const FolderEntry& entry : folder_.files.list(folder_.path)) {
    const std::string path = folder_.path + '/' + entry.name;
    const bool is_ours = entry.name.starts_with(".tallystick-") ||
                         (entry.name.ends_with(".parquet") &&
                          entry.name.find_first_not_of("0123456789abcdef") == 24);
    if (!is_ours || named.contains(path)) continue;
    // The commit that has retired it may have been cut off before its sync.
    is_synced = is_synced || commit_nothing();
    if (is_synced) folder_.files.remove(path);
  }
  return snapshot;
}

bool Store::has(const Token& token) {
  bool is_there = false;
  sql().run(
      "SELECT 1 FROM tokens WHERE table_id = $1 AND token = $2 AND time >= $3",
      {static_cast<std::int64_t>(token.table), token.text, std::time(nullptr) - kTokenSeconds},
      [&](Row) { is_there = true; });
  return is_there;
}

void Store::save(const Snapshot& before, const Snapshot& after, const std::set<Token>& tokens,
                 const std::set<std::uint64_t>& forgotten) {
  if (path_.empty() && !sql_ && tokens.empty()) return;
  Naming files;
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
    is_committing = true;
    sql().run("COMMIT");
  } catch (const Error& error) {
    if (sql_) sql_->roll_back();
    // A commit whose sync has failed may still lie in the log, until another is written over it. A
    // full
    // disk has taken no whole one.
    if (!is_committing || error.code() == ErrorCode::kNotEnoughSpace || commit_nothing()) throw;
    for (const auto& file : files.after) file->set_named(true);
    fail(error.code(), "{} The change is not made, but may be found whole after a crash.",
         error.what());
  }
  for (const auto& file : files.before) file->set_named(files.after.contains(file));
  for (const auto& file : files.after) file->set_named(true);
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

void Store::write_tables(const Snapshot& before, const Snapshot& after, Naming& files) {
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
  auto old_tables = by_id(before);
  for (const auto [id, table] : by_id(after)) {
    const auto found = old_tables.extract(id);
    const Table* old = found ? found.mapped() : nullptr;
    if (old == table) continue;
    if (old == nullptr || old->about != table->about || old->drift != table->drift ||
        old->has_expired_rows != table->has_expired_rows)
      sql().run(
          "INSERT INTO tables VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET record = "
          "excluded.record",
          {id, table_record(*table)});
    write_parts(id, stored_parts(old), stored_parts(table), files);
  }
  for (const auto [id, table] : old_tables) {
    sql().run("DELETE FROM tables WHERE id = $1", {id});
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
    for (const auto& file : part->files()) files.before.insert(file);
  }
  for (const PartPtr& part : new_parts) {
    if (old_parts.contains(part)) continue;
    sql().run("INSERT INTO parts VALUES ($1, $2, $3)", {part->name(), table, part_record(*part)});
    for (const auto& file : part->files()) files.after.insert(file);
  }
}

}  // namespace tallystick
