#include <sqlite3.h>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include "base/error.h"
#include "base/text.h"
#include "catalog/sql_connection.h"

namespace tallystick {
namespace {

class SqliteConnection final : public SqlConnection {
 public:
  explicit SqliteConnection(std::string path) : path_(std::move(path)) {
    sqlite3* handle = nullptr;
    const int status =
        sqlite3_open_v2(path_.empty() ? ":memory:" : path_.c_str(), &handle,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
    handle_.reset(handle);
    check(status);
  }

  void run(const std::string& sql, std::initializer_list<Cell> arguments,
           const VisitRow& visit) override {
    auto& kept = statements_[sql];
    if (!kept) {
      sqlite3_stmt* prepared = nullptr;
      check(sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &prepared, nullptr));
      kept.reset(prepared);
    }
    const std::unique_ptr<sqlite3_stmt, Call<sqlite3_reset>> statement(kept.get());
    for (int number = 0; const Cell& argument : arguments) {
      const auto* bytes = std::get_if<std::string_view>(&argument);
      ++number;
      check(bytes != nullptr
                ? sqlite3_bind_blob64(statement.get(), number, bytes->empty() ? "" : bytes->data(),
                                      bytes->size(), SQLITE_STATIC)
                : sqlite3_bind_int64(statement.get(), number, std::get<std::int64_t>(argument)));
    }
    while (check(sqlite3_step(statement.get())) == SQLITE_ROW) {
      if (visit) visit(row_of(statement.get()));
    }
  }

  void roll_back() override { sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr); }

 private:
  template <auto kFunction>
  struct Call {
    void operator()(auto* object) const { kFunction(object); }
  };

  static std::vector<Cell> row_of(sqlite3_stmt* statement) {
    std::vector<Cell> row(sqlite3_column_count(statement));
    for (int i = 0; Cell& cell : row) {
      if (sqlite3_column_type(statement, i) == SQLITE_INTEGER) {
        cell = sqlite3_column_int64(statement, i);
      } else {
        const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, i));
        cell = std::string_view(bytes, sqlite3_column_bytes(statement, i));
      }
      ++i;
    }
    return row;
  }

  int check(int status) {
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return status;
    const bool is_damaged = status == SQLITE_CORRUPT || status == SQLITE_NOTADB;
    const int cause = status == SQLITE_IOERR || status == SQLITE_CANTOPEN
                          ? sqlite3_system_errno(handle_.get())
                          : 0;
    fail(status == SQLITE_FULL
             ? ErrorCode::kNotEnoughSpace
             : (is_damaged ? ErrorCode::kDamagedData : ErrorCode::kCannotWriteFile),
         "The catalog {}{}: {}{}.", printable(path_), is_damaged ? " is damaged" : "",
         sqlite3_errmsg(handle_.get()),
         cause != 0 ? ": " + std::generic_category().message(cause) : "");
  }

  std::string path_;
  std::unique_ptr<sqlite3, Call<sqlite3_close>> handle_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Call<sqlite3_finalize>>> statements_;
};

}  // namespace

std::unique_ptr<SqlConnection> open_sqlite(const std::string& path) {
  std::unique_ptr<SqlConnection> connection = std::make_unique<SqliteConnection>(path);
  // One process has the folder, so the log needs no shared memory. A commit is then one sync. Blobs
  // come and go, and their pages need not be wiped. Each page is two calls to write, and a thousand
  // of them start a checkpoint. Only a new catalog takes the size.
  for (const char* choice : {"locking_mode = EXCLUSIVE", "page_size = 16384", "journal_mode = WAL",
                             "synchronous = FULL", "secure_delete = OFF"})
    connection->run(std::string("PRAGMA ") + choice);
  return connection;
}

}  // namespace tallystick
