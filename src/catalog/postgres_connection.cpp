#include <endian.h>
#include <libpq-fe.h>

#include <array>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "catalog/sql_connection.h"

namespace tallystick {
namespace {

constexpr Oid kBytes = 17;
constexpr Oid kBigint = 20;

// A process that has frozen must not keep its locks from the others.
constexpr const char* kSession =
    "SET search_path = tallystick; SET client_min_messages = error;"
    "SET idle_session_timeout = '60s'; SET idle_in_transaction_session_timeout = '60s';"
    "SET statement_timeout = '90s'; SET default_transaction_isolation = 'read committed';"
    "SELECT set_config('synchronous_commit', 'on', false)"
    " WHERE current_setting('synchronous_commit') = 'off'";

class PostgresConnection final : public SqlConnection {
 public:
  explicit PostgresConnection(std::string url) : url_(std::move(url)) {
    // libpq's own message would quote the password.
    PQconninfoOption* options = PQconninfoParse(url_.c_str(), nullptr);
    PQconninfoFree(options);
    if (options == nullptr || !url_.starts_with("postgres"))
      fail(ErrorCode::kBadArguments,
           "A catalog's URL must be like postgresql://user:password@host:5432/database.");
    connect();
  }

  void run(const std::string& sql, std::initializer_list<Cell> arguments,
           const VisitRow& visit) override {
    std::vector<std::uint64_t> numbers(arguments.size());
    std::vector<Oid> types;
    std::vector<const char*> values;
    std::vector<int> sizes;
    for (const Cell& argument : arguments) {
      std::string_view bytes = bytes_of(argument);
      const auto* number = std::get_if<std::int64_t>(&argument);
      if (number != nullptr)
        bytes = {reinterpret_cast<const char*>(&(numbers[types.size()] = htobe64(*number))),
                 sizeof(*number)};
      types.push_back(number != nullptr ? kBigint : kBytes);
      values.push_back(bytes.empty() ? "" : bytes.data());
      sizes.push_back(static_cast<int>(bytes.size()));
    }
    const std::vector<int> are_binary(types.size(), 1);
    const Result result =
        checked(PQexecParams(handle_.get(), sql.c_str(), static_cast<int>(types.size()),
                             types.data(), values.data(), sizes.data(), are_binary.data(), 1));
    std::vector<Cell> row(PQnfields(result.get()));
    for (int place = 0; visit && place < PQntuples(result.get()); ++place) {
      for (int i = 0; i < std::ssize(row); ++i) {
        const std::string_view bytes(PQgetvalue(result.get(), place, i),
                                     PQgetlength(result.get(), place, i));
        std::uint64_t number = 0;
        bytes.copy(reinterpret_cast<char*>(&number), sizeof(number));
        const bool is_number = PQftype(result.get(), i) == kBigint && !bytes.empty();
        row[i] = is_number ? Cell(static_cast<std::int64_t>(be64toh(number))) : Cell(bytes);
      }
      visit(row);
    }
  }

  void roll_back() override { PQclear(PQexec(handle_.get(), "ROLLBACK")); }

  std::uint64_t revive() override {
    // The first call may read only the server's last words.
    for (int call = 0; call < 2; ++call) PQconsumeInput(handle_.get());
    if (PQstatus(handle_.get()) != CONNECTION_OK) connect();
    return connections_;
  }

 private:
  using Result = std::unique_ptr<PGresult, void (*)(PGresult*)>;

  void connect() {
    // The URL goes before these.
    constexpr auto kNames = std::to_array<const char*>(
        {"connect_timeout", "keepalives_idle", "tcp_user_timeout", "fallback_application_name",
         "target_session_attrs", "dbname", nullptr});
    const auto values = std::to_array<const char*>(
        {"10", "10", "30000", "tallystick", "read-write", url_.c_str(), nullptr});
    handle_.reset(PQconnectdbParams(kNames.data(), values.data(), 1));
    ++connections_;
    PQsetNoticeProcessor(handle_.get(), [](void*, const char*) {}, nullptr);
    checked(PQstatus(handle_.get()) == CONNECTION_OK ? PQexec(handle_.get(), kSession) : nullptr);
  }

  Result checked(PGresult* raw) {
    Result result(raw, PQclear);
    if (PQresultStatus(raw) == PGRES_COMMAND_OK || PQresultStatus(raw) == PGRES_TUPLES_OK)
      return result;
    const std::string_view message = PQerrorMessage(handle_.get());
    const bool is_lost = PQstatus(handle_.get()) != CONNECTION_OK;
    fail(is_lost ? ErrorCode::kNetworkError : ErrorCode::kCannotWriteFile,
         "The catalog in PostgreSQL {}: {}.", is_lost ? "cannot be reached" : "has failed",
         printable(trim(message.substr(0, message.find('\n')), ". ")));
  }

  std::string url_;
  std::unique_ptr<PGconn, void (*)(PGconn*)> handle_{nullptr, PQfinish};
  std::uint64_t connections_ = 0;
};

}  // namespace

std::unique_ptr<SqlConnection> open_postgres(const std::string& url) {
  return std::make_unique<PostgresConnection>(url);
}

}  // namespace tallystick
