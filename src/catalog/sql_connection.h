#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>

namespace tallystick {

/// The little that the catalog asks of a SQL database. One thread uses it at a time.
class SqlConnection {
 public:
  /// Strings are bytes.
  using Cell = std::variant<std::int64_t, std::string_view>;
  using VisitRow = std::function<void(std::span<const Cell>)>;

  virtual ~SqlConnection() = default;

  /// One statement, with $1, $2 and so on for the arguments. A committed change is on disk.
  virtual void run(const std::string& sql, std::initializer_list<Cell> arguments = {},
                   const VisitRow& visit = {}) = 0;
  /// Ends any open transaction, and reports nothing.
  virtual void roll_back() = 0;
};

/// In memory if `path` is empty.
[[nodiscard]] std::unique_ptr<SqlConnection> open_sqlite(const std::string& path);

}  // namespace tallystick
