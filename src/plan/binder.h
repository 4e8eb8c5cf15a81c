#pragma once

#include <map>
#include <string>

#include <array>
#include <deque>
#include "base/activity.h"
#include "base/query_context.h"
#include "catalog/catalog.h"
#include "io/file_system.h"
#include "plan/plan.h"
#include "sql/ast.h"

namespace tallystick {

/// The values of {name:Type} parameters, as text.
using Parameters = std::map<std::string, std::string, std::less<>>;

/// What a WITH clause has named, and those around it.
struct Definitions {
  std::span<const sql::Table> tables;
  std::span<const sql::Expression> values;
  const Definitions* outer;
};

/// Rows that come with a statement, which it can read by their name.
struct ExternalTable {
  std::string name;
  std::function<std::shared_ptr<Source>(QueryContext&)> open;
};

/// How the rows of a table are read.
enum class Reading : std::uint8_t {
  kMerged,  ///< As a query sees them.

  kRaw,                  ///< As they lie in the parts.
  kRewritten,            ///< Merged and sorted, for a new part.
  kRewrittenFromOldest,  ///< The same, where the partition has no earlier parts.
};

struct TableRead {
  TablePtr table;
  Reading reading = Reading::kMerged;
};

class TableDictionaries;
class Workers;

/// What the binding of one statement works with.
struct BindContext {
  QueryContext& query;
  FileSystem& files;
  VisibleTables& tables;
  /// Within a view, none and its own.
  const Parameters* parameters;
  const sql::Statement* statement;
  const Activity* activity = nullptr;
  /// Whose grants hold. Null where all is allowed.
  const User* user = nullptr;
  /// The statement makes definitions, so what they read is checked too. Otherwise that was checked
  /// when they were made. A plain view always reads with the grants of its reader.
  bool checks_definitions = false;
  /// Within a stored definition, none.
  std::span<const ExternalTable> external_tables;
  /// Null unless the process lasts long enough to gain from them.
  TableDictionaries* dictionaries = nullptr;
  /// Null unless other processes may do some of the work.
  Workers* workers = nullptr;
  /// Within a stored definition, those that it is bound with.
  const Settings* stored_settings = nullptr;
  /// Within a definition that other sessions use too.
  bool hides_temporary = false;
  /// What is read in place of the table at one place in a query.
  std::pair<const sql::Expression*, TableRead> stand_in;
  /// The texts of stored definitions, under their databases.
  std::map<std::pair<std::string, std::string>, sql::Statement> stored_texts;
  std::deque<Settings> kept_settings;
  /// Of each summed column, itself and the column of its exact totals.
  std::map<ColumnId, std::array<ExpressionPtr, 2>> exact_totals;

  /// By the call that made them, so that a statement that starts again finds what they learned.
  std::map<const sql::Expression*, std::shared_ptr<Source>> sources;
  ColumnId next_column = 0;
  const Definitions* definitions = nullptr;
  /// What holds for one attempt at the statement.
  struct Attempt {
    std::size_t selects = 0;
    std::size_t select_depth = 0;
    std::size_t expression_depth = 0;
    std::size_t lambda_calls = 0;
    std::size_t expression_subqueries = 0;  ///< Around what is being bound.
    std::map<const sql::Select*, ExpressionPtr> scalars;
  } attempt;

  [[nodiscard]] const Settings& settings() const {
    return stored_settings != nullptr ? *stored_settings : query.settings();
  }
  [[nodiscard]] TableName resolve(const TableName& name) const {
    if (hides_temporary && name.database.empty()) return {settings().database, name.name};
    return tables.resolve(name, settings().database);
  }
  /// Null if there is none.
  [[nodiscard]] TablePtr find_table(const TableName& name) const {
    return tables.around(resolve(name)).find(resolve(name));
  }
  /// Throws if there is none.
  [[nodiscard]] TablePtr get_table(const TableName& name) const {
    return tables.around(resolve(name)).get(resolve(name));
  }
  /// A session may do anything with its temporary tables.
  void require(Privileges wanted, const TableName& name) const {
    const std::string database = resolve(name).database;
    if (user != nullptr && !database.empty()) user->require(wanted, database);
  }
  [[nodiscard]] bool sees(const std::string& database) const {
    return user == nullptr || database.empty() || user->privileges_on(database) != 0;
  }

  [[nodiscard]] bool sees_user(const std::string& name) const {
    return user == nullptr || user->name == name || user->may(kMayAdminister);
  }

  [[nodiscard]] ExpressionPtr new_column(DataType type, std::string name) {
    return make_column(next_column++, std::move(type), std::move(name));
  }
  [[noreturn]] void fail_at(sql::Position position, ErrorCode code, std::string_view message) const;
};

/// A column that a query gives.
struct BoundColumn {
  SourceColumn about;
  ExpressionPtr column;
};

/// What is left to do for a subquery whose WHERE uses columns of the query around it. Its plan
/// ends with the rest of WHERE, and its columns are values of that, or of the calls.
struct Correlation {
  std::vector<ExpressionPtr> conditions;
  std::vector<AggregateStep::Call> calls;
  bool takes_any_row = false;  ///< It has LIMIT 1.
};

struct BoundSelect {
  Plan plan;
  std::vector<BoundColumn> columns;
  std::vector<ExpressionPtr> totals;
  std::optional<Correlation> correlation;
};

class ExpressionBinder;

/// For a query within another. Its columns need not all be readable. With `outer`, its WHERE may
/// use the columns of that.
[[nodiscard]] BoundSelect bind_subquery(const sql::Select& select, BindContext& context,
                                        ExpressionBinder* outer = nullptr);
/// Throws if a column cannot be read.
[[nodiscard]] Query to_query(BoundSelect bound);

/// Resolves names and types. Errors point at their place in the statement.
[[nodiscard]] Query bind_select(const sql::Select& select, BindContext& context);

/// All rows and columns. Messages call it by its `name`.
[[nodiscard]] BoundSelect bind_whole(std::shared_ptr<Source> source, std::string name,
                                     BindContext& context);

/// The columns that `SELECT *` would give, with those that cannot be read.
[[nodiscard]] std::vector<SourceColumn> describe_table(const sql::Table& table,
                                                       BindContext& context);

}  // namespace tallystick
