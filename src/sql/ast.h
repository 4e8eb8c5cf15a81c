#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "column/vector.h"
#include "sql/lexer.h"

namespace tallystick::sql {

/// Operators are calls: `a + 1` is plus(a, 1), and `x IN (1, 2)` is in(x, tuple(1, 2)).
struct Expression {
  enum class Kind : std::uint8_t { kLiteral, kBool, kName, kStar, kCall, kParameter };

  Kind kind = Kind::kLiteral;
  Position position = kNoPosition;
  Value value;            ///< Of a literal. Of a parameter, the name of its type.
  std::string name;       ///< Of a column, function or parameter.
  std::string qualifier;  ///< The `t` of t.x and t.*
  std::vector<Expression> arguments;
  std::vector<Expression> parameters;  ///< The 0.9 of quantile(0.9)(x).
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

struct SortKey {
  Expression expression;
  bool descending = false;
  bool nulls_first = false;
};

struct Limit {
  std::optional<Expression> count;
  std::optional<Expression> offset;
};

struct Select;

struct Table {
  /// A name, a table function's call, or a subquery.
  std::variant<Expression, std::shared_ptr<const Select>> source;
  std::string alias;
};

struct Select {
  bool distinct = false;
  std::vector<Expression> columns;
  std::optional<Table> from;
  std::optional<Expression> where;
  std::vector<Expression> group_by;
  bool group_by_all = false;
  enum class Subtotals : std::uint8_t { kNone, kRollup, kCube, kSets } subtotals = Subtotals::kNone;
  std::vector<std::size_t>
      set_sizes;  ///< Of GROUPING SETS, whose keys stand in turn in `group_by`.
  bool with_totals = false;
  std::optional<Expression> having;
  std::vector<SortKey> order_by;
  Limit limit_by;
  std::vector<Expression> limit_keys;
  Limit limit;
  bool with_ties = false;
};

struct Describe {
  Table table;
};

struct Explain {
  enum class Kind : std::uint8_t { kPlan, kPipeline, kAnalyze } kind;
  Select select;
};

struct InsertIntoFunction {
  Expression function;
  Select select;
};

/// Its assignments are the statement's settings.
struct Set {};

struct Statement {
  std::variant<Select, Describe, Explain, InsertIntoFunction, Set> body;
  /// From all its SETTINGS clauses. Those of a subquery hold for the whole statement.
  std::vector<Assignment> settings;
  std::string format;
  /// The names that stand in its expressions, and are not aliases.
  std::set<std::string> names;
  /// The script that positions refer to.
  std::string_view text;
};

/// The expression in function form, which is also the name of its column: "plus(a, 1)".
[[nodiscard]] std::string to_text(const Expression& expression);
[[nodiscard]] std::string literal_text(const Value& value);

}  // namespace tallystick::sql
