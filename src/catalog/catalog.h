#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/memory_budget.h"
#include "column/column.h"
#include "sql/ast.h"

namespace tallystick {

/// The one database that holds tables.
inline constexpr std::string_view kDefaultDatabase = "default";

struct Table {
  [[nodiscard]] bool is_view() const { return !query.empty(); }
  [[nodiscard]] std::string_view engine() const { return is_view() ? "View" : "Memory"; }
  [[nodiscard]] Schema schema() const;
  /// The statement that would make it.
  [[nodiscard]] std::string definition() const;

  std::string name;
  bool is_temporary = false;
  std::vector<sql::ColumnDefinition> columns;
  std::string query;  ///< Of a view.
  std::vector<std::shared_ptr<const RowStore>> blocks;
};

/// The tables and views of a session. They last as long as it does.
class Catalog {
 public:
  /// A temporary table hides another of its name, unless the database is named. Null if there is
  /// none.
  [[nodiscard]] Table* find(const sql::TableName& name);
  /// Throws if there is none.
  [[nodiscard]] Table& get(const sql::TableName& name);
  /// In the order of their names.
  [[nodiscard]] std::vector<const Table*> tables() const;

  [[nodiscard]] bool has_one_like(const Table& table) const;
  /// In place of any other like it.
  void put(Table table);
  void drop(const Table& table);

  /// What the rows of all tables count against.
  [[nodiscard]] MemoryBudget& budget() { return budget_; }

 private:
  using Key = std::pair<std::string, bool>;  ///< The name, and whether it is temporary.

  MemoryBudget budget_{MemoryBudget::default_limit()};
  std::map<Key, Table> tables_;
};

/// Throws unless it is empty or kDefaultDatabase.
void check_database(const std::string& database);

}  // namespace tallystick
