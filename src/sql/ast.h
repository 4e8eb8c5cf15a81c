#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include <functional>
#include "column/vector.h"
#include "sql/definition.h"
#include "sql/lexer.h"
#include "sql/privileges.h"

namespace tallystick::sql {

struct Select;
struct Window;

/// Operators are calls: `a + 1` is plus(a, 1), and `x IN (1, 2)` is in(x, tuple(1, 2)). So is
/// `x -> x + 1`, which is lambda(tuple(x), plus(x, 1)).
struct Expression {
  enum class Kind : std::uint8_t { kLiteral, kBool, kName, kStar, kCall, kParameter, kSubquery };

  Kind kind = Kind::kLiteral;
  Position position = kNoPosition;
  /// Of a literal. Of a parameter, the name of its type. Of a star, the pattern of COLUMNS.
  Value value;
  std::string name;       ///< Of a column, function or parameter.
  std::string qualifier;  ///< The `t` of t.x and t.*
  std::vector<Expression> arguments;
  /// The 0.9 of quantile(0.9)(x). Of a star, its calls of EXCEPT, REPLACE and APPLY.
  std::vector<Expression> parameters;
  std::shared_ptr<const Select> subquery;
  std::shared_ptr<const Window> window;
  std::string alias;
  std::size_t depth = 1;

  [[nodiscard]] bool is_call_of(std::string_view function) const {
    return kind == Kind::kCall && name == function;
  }
};

struct Assignment {
  std::string name;
  std::string value;
  Position position = kNoPosition;
};

struct Fill {
  std::optional<Expression> from;
  std::optional<Expression> to;
  std::optional<Expression> step;
};

struct SortKey {
  Expression expression;
  bool descending = false;
  bool nulls_first = false;
  std::shared_ptr<const Fill> fill;
};

struct Limit {
  std::optional<Expression> count;
  std::optional<Expression> offset;
};

struct Window {
  struct Bound {
    enum class Kind : std::uint8_t { kUnbounded, kPreceding, kCurrentRow, kFollowing } kind;
    Expression offset;
  };
  struct Frame {
    bool is_range;
    Bound start;
    Bound end;
  };

  std::string base;  ///< The named window that it adds to.
  std::vector<Expression> partition_by;
  std::vector<SortKey> order_by;
  std::optional<Frame> frame;
};

struct Table {
  /// A name, a table function's call, or a subquery.
  std::variant<Expression, std::shared_ptr<const Select>> source;
  std::string alias;
};

struct Join {
  enum class Kind : std::uint8_t { kInner, kLeft, kRight, kFull } kind = Kind::kInner;
  enum class Strictness : std::uint8_t {
    kAll,
    kAny,
    kSemi,
    kAnti,
    kAsof
  } strictness = Strictness::kAll;
  Table table;
  std::optional<Expression> on;
  std::vector<Expression> using_names;
  Position position = kNoPosition;
};

struct ArrayJoin {
  bool is_left;
  std::vector<Expression> arrays;
};

enum class SetOperator : std::uint8_t { kUnion, kIntersect, kExcept };

struct Select {
  /// Of WITH: tables under their aliases, and expressions under theirs.
  std::vector<Table> named_tables;
  std::vector<Expression> named_values;

  /// If there are operands, the only other members that count are `set_operator` and `distinct`.
  std::vector<Select> operands;
  SetOperator set_operator = SetOperator::kUnion;

  bool distinct = false;
  std::vector<Expression> columns;
  std::optional<Table> from;
  std::vector<std::variant<Join, ArrayJoin>> joins;
  std::optional<Expression> where;
  std::vector<Expression> group_by;
  bool group_by_all = false;
  enum class Subtotals : std::uint8_t { kNone, kRollup, kCube, kSets } subtotals = Subtotals::kNone;
  std::vector<std::size_t>
      set_sizes;  ///< Of GROUPING SETS, whose keys stand in turn in `group_by`.
  bool with_totals = false;
  std::optional<Expression> having;
  std::vector<std::pair<std::string, Window>> windows;
  std::optional<Expression> qualify;
  std::vector<SortKey> order_by;
  /// The columns of INTERPOLATE, each with its next value. Empty for all columns.
  std::optional<std::vector<std::pair<std::string, Expression>>> interpolate;
  Limit limit_by;
  std::vector<Expression> limit_keys;
  Limit limit;
  bool with_ties = false;
};

struct Describe {
  Table table;
};

struct Explain {
  enum class Kind : std::uint8_t { kPlan, kPipeline, kAnalyze, kSyntax } kind;
  Select select;
};

struct Create {
  TableName table;
  bool is_temporary = false;
  bool replaces = false;
  bool if_not_exists = false;
  bool is_materialized = false;
  bool names_engine = false;
  bool takes_rows = false;  ///< Those of `select`.
  Definition definition;
  std::optional<TableName> like;  ///< The table whose definition it takes.
  std::optional<Select> select;
};

struct Drop {
  TableName table;
  bool if_exists = false;
  bool only_temporary = false;
  bool only_view = false;
  bool only_rows = false;  ///< TRUNCATE
};

struct ChangeDatabase {
  enum class Kind : std::uint8_t { kCreate, kDrop, kUse } kind;
  std::string name;
  bool may_be_done = false;  ///< IF EXISTS, or IF NOT EXISTS.
};

struct Rename {
  std::vector<std::pair<TableName, TableName>> pairs;
  bool exchanges = false;
};

struct Partition {
  Expression value;
  bool is_id = false;
};

struct Optimize {
  TableName table;
  std::optional<Partition> partition;
};

/// DELETE if it has no assignments, and else UPDATE.
struct Mutation {
  std::vector<std::pair<std::string, Expression>> assignments;
  Expression where;
  std::optional<Partition> partition;
};

/// A change to a table's definition.
struct Change {
  enum class Kind : std::uint8_t {
    kAddColumn,
    kDropColumn,
    kRenameColumn,
    kModifyColumn,
    kCommentColumn,
    kTtl,
    kAddProjection,
    kDropProjection,
    kFillProjection,
    kComment,
  } kind;
  bool may_be_done = false;
  ColumnDefinition column;  ///< Also the name of a projection, and the comment of a table.
  /// The new name, the query, or the column to follow, where an empty one stands for FIRST.
  std::optional<std::string> other;
  std::vector<Expiry> expiries;
};

struct Alter {
  TableName table;
  std::variant<std::vector<Change>, Mutation, Partition> action;  ///< The partition is dropped.
};

struct Maintain {
  enum class Kind : std::uint8_t {
    kCheckTable,
    kCheckView,
    kRefreshView,
    kStopMerges,
    kStartMerges,
  } kind;
  TableName table;  ///< Empty for the merges of all tables.
  std::optional<Expression> sample;
};

/// SYSTEM STOP, START or SEEK of a Kafka table.
struct Steer {
  enum class Kind : std::uint8_t { kStop, kStart, kToEarliest, kToLatest, kToOffset, kToTime } kind;
  TableName table;
  std::string topic;  ///< Empty for all.
  std::optional<Expression> partition;
  Expression place;  ///< The offset or the time.
};

struct Backup {
  /// A whole database has no name of a table.
  struct Item {
    TableName name;
    std::optional<TableName> new_name;
  };
  struct Place {
    std::string path;  ///< Empty for none.
    /// The arguments of S3(), of which the path is the first. None for File().
    std::vector<std::string> s3;
  };
  bool restores = false;
  std::vector<Item> items;
  Place place;
  Place base;
};

struct ShowCreate {
  TableName table;
};

struct Exists {
  TableName table;
};

struct Insert {
  /// Rows in a format. With neither a path nor text, they are the session's input.
  struct Data {
    std::string path;
    std::string format;
    std::string_view text;
    bool goes_on = false;          ///< In the session's input, after the text.
    bool has_expressions = false;  ///< They are VALUES, too long to be parsed at once.
  };

  std::variant<TableName, Expression> target;  ///< A table, or the call of a table function.
  std::vector<std::string> columns;
  bool leaves_columns_out = false;              ///< It gives all but those.
  std::variant<Select, Expression, Data> rows;  ///< VALUES are a call of values().
};

struct ChangeUser {
  enum class Kind : std::uint8_t { kCreate, kAlter, kDrop, kGrant, kRevoke } kind;
  std::vector<std::string> names;
  bool may_be_done = false;
  std::string password;
  Privileges privileges = 0;
  std::string database;  ///< Empty for all.
};

struct ChangeCluster {
  enum class Kind : std::uint8_t { kCreate, kAlter, kDrop } kind;
  bool may_be_done = false;
  std::string name;
  std::vector<std::uint32_t> weights;
};

struct Kill {
  Select victims;  ///< Their query_id, user and query.
  enum class Mode : std::uint8_t { kAsync, kSync, kTest } mode = Mode::kAsync;
};

/// Its assignments are the statement's settings.
struct Set {};

struct Statement {
  /// Null unless it inserts rows that come in a format.
  [[nodiscard]] const Insert::Data* data() const {
    const auto* insert = std::get_if<Insert>(&body);
    return insert != nullptr ? std::get_if<Insert::Data>(&insert->rows) : nullptr;
  }

  std::variant<Select, Describe, Explain, Insert, Set, Create, Drop, ChangeDatabase, Rename,
               Optimize, Alter, Maintain, Backup, ShowCreate, Exists, ChangeUser, Kill,
               ChangeCluster, Steer>
      body;
  /// From all its SETTINGS clauses. Those of a subquery hold for the whole statement.
  std::vector<Assignment> settings;
  std::string cluster;  ///< Of ON CLUSTER.
  std::string format;
  std::string outfile;
  bool replaces_outfile = false;
  /// The names that stand in its expressions, and are not aliases.
  std::set<std::string> names;
  bool has_star = false;  ///< In the list of any SELECT.

  /// The script that positions refer to.
  std::string_view text;
  /// The parts of that which are the statement, and its INTO OUTFILE.
  std::string_view own_text;
  std::string_view outfile_text;
};

[[nodiscard]] Expression make_call(std::string function, Position position,
                                   std::vector<Expression> arguments = {});

[[nodiscard]] Expression make_name(std::string name, std::string qualifier = {});
/// SELECT * FROM source
[[nodiscard]] Select select_all(Expression source);

/// Calls `visit` for each expression that stands in the clauses of `select` after WITH, without
/// those of its tables.
void for_each_expression(const Select& select, const std::function<void(const Expression&)>& visit);

/// The first table of FROM, within any subqueries and tables of WITH. Null if there is none, or a
/// set operation is in the way.
[[nodiscard]] const Expression* first_table(const Select& select);

/// What a name is called in the name of a column.
using NameText = std::function<std::string(const Expression&)>;

/// The expression in function form, which is also the name of its column: "plus(a, 1)".
[[nodiscard]] std::string to_text(const Expression& expression,
                                  const NameText& name_text = &Expression::name);
[[nodiscard]] std::string literal_text(const Value& value);

}  // namespace tallystick::sql
