#include "sql/parser.h"

#include <fmt/format.h>

#include <unordered_set>
#include <utility>

#include <algorithm>
#include "base/text.h"
#include "sql/expression_parser.h"
#include "sql/token_stream.h"

namespace tallystick::sql {
namespace {

class StatementParser {
 public:
  explicit StatementParser(TokenStream& tokens) : tokens_(tokens) {}

  Statement parse() {
    if (tokens_.accept("SET")) {
      statement_.body = Set{};
      assignments();
    } else if (tokens_.accept("INSERT")) {
      statement_.body = insert();
    } else {
      query();
      tokens_.refuse({"INTO OUTFILE"});
      if (tokens_.accept("SETTINGS")) assignments();
      if (tokens_.accept("FORMAT")) {
        statement_.format = tokens_.take_name("a format");
        if (tokens_.accept("SETTINGS")) assignments();
      }
    }
    if (tokens_.peek().kind != TokenKind::kEnd && !tokens_.peek().is(";")) {
      tokens_.fail_expecting("the end of the statement");
    }
    return std::move(statement_);
  }

 private:
  void query() {
    tokens_.refuse({"CREATE", "DROP", "ALTER", "SHOW", "USE", "OPTIMIZE", "TRUNCATE", "RENAME",
                    "EXCHANGE", "DELETE", "UPDATE", "SYSTEM", "CHECK", "BACKUP", "RESTORE", "GRANT",
                    "KILL", "EXISTS"});
    if (tokens_.accept("DESCRIBE") || tokens_.accept("DESC")) {
      tokens_.accept("TABLE");
      statement_.body = Describe{tokens_.peek().is("SELECT") ? subquery() : table()};
    } else if (tokens_.accept("EXPLAIN")) {
      tokens_.refuse({"SYNTAX", "AST", "ESTIMATE", "QUERY TREE"});
      using enum Explain::Kind;
      const Explain::Kind kind =
          tokens_.accept("PIPELINE") ? kPipeline : (tokens_.accept("ANALYZE") ? kAnalyze : kPlan);
      if (kind == kPlan) tokens_.accept("PLAN");
      statement_.body = Explain{kind, select()};
    } else {
      statement_.body = select();
    }
  }

  InsertIntoFunction insert() {
    tokens_.require("INTO");
    tokens_.accept("TABLE");
    if (!tokens_.accept("FUNCTION")) {
      tokens_.fail_here(ErrorCode::kNotImplemented,
                        "Stored tables are not supported. Use INSERT INTO FUNCTION file(...).");
    }
    InsertIntoFunction insert{parse_table_name_or_call(tokens_), {}};
    if (tokens_.accept("SETTINGS")) assignments();
    tokens_.refuse({"PARTITION BY", "FORMAT", "FROM INFILE"});
    if (!tokens_.accept("VALUES")) {
      insert.select = select();
      return insert;
    }
    Expression rows;
    rows.kind = Expression::Kind::kCall;
    rows.name = "values";
    rows.position = tokens_.peek().position;
    do {
      Expression row = parse_expression(tokens_);
      if (!row.is_call_of("tuple")) {
        Expression only = std::exchange(row, {});
        row.kind = Expression::Kind::kCall;
        row.name = "tuple";
        row.arguments.push_back(std::move(only));
      }
      rows.arguments.push_back(std::move(row));
    } while (tokens_.accept(","));
    insert.select.columns.emplace_back().kind = Expression::Kind::kStar;
    insert.select.from = Table{std::move(rows), {}};
    return insert;
  }

  void assignments() {
    do {
      Assignment& assignment = statement_.settings.emplace_back();
      assignment.position = tokens_.peek().position;
      assignment.name = tokens_.take_name("a setting");
      tokens_.require("=");
      if (tokens_.accept("-")) assignment.value = "-";
      const TokenKind kind = tokens_.peek().kind;
      if (kind == TokenKind::kEnd || kind == TokenKind::kSymbol) tokens_.fail_expecting("a value");
      assignment.value += tokens_.take().unquoted();
    } while (tokens_.accept(","));
  }

  Select select() {
    if (++nesting_ > kDeepestSubquery) {
      tokens_.fail_here(ErrorCode::kQueryTooDeep,
                        fmt::format("Subqueries may be nested at most {} deep.", kDeepestSubquery));
    }
    Select result;
    if (tokens_.accept("(")) {
      result = select();
      tokens_.require(")");
    } else {
      select_list(result);
      clauses(result);
      note_names(result);
    }
    tokens_.refuse({"UNION", "INTERSECT", "EXCEPT"});
    --nesting_;
    return result;
  }

  void note_names(const Select& select) {
    for (const Expression& column : select.columns) note_names(column);
    for (const Expression& key : select.group_by) note_names(key);
    for (const SortKey& key : select.order_by) note_names(key.expression);
    for (const Expression& key : select.limit_keys) note_names(key);
    if (select.where) note_names(*select.where);
    if (select.having) note_names(*select.having);
  }

  void note_names(const Expression& expression) {
    if (expression.kind == Expression::Kind::kName && !aliases_.contains(expression.name))
      statement_.names.insert(expression.name);
    for (const Expression& argument : expression.arguments) note_names(argument);
    if (!expression.alias.empty()) aliases_.insert(expression.alias);
  }

  void select_list(Select& select) {
    tokens_.refuse({"WITH"});
    tokens_.require("SELECT");
    tokens_.refuse({"DISTINCT ON"});
    if (tokens_.peek_second().kind == TokenKind::kNumber && tokens_.peek_second().text[0] != '.')
      tokens_.refuse({"TOP"});
    select.distinct = tokens_.accept("DISTINCT");
    do {
      if (!select.columns.empty() && tokens_.peek().is("FROM")) break;
      Expression& column = select.columns.emplace_back(parse_expression(tokens_));
      if (column.kind == Expression::Kind::kStar) tokens_.refuse({"EXCEPT", "REPLACE", "APPLY"});
      if (column.alias.empty()) column.alias = parse_alias(tokens_);
    } while (tokens_.accept(","));
  }

  void clauses(Select& select) {
    if (tokens_.accept("FROM")) {
      select.from = table();
      refuse_joins();
    }
    tokens_.refuse({"PREWHERE", "ARRAY JOIN"});
    if (tokens_.accept("WHERE")) select.where = parse_expression(tokens_);
    if (tokens_.accept("GROUP BY")) group_by(select);
    select.with_totals = tokens_.accept("WITH TOTALS");
    if (tokens_.accept("HAVING")) select.having = parse_expression(tokens_);
    tokens_.refuse({"WINDOW", "QUALIFY"});
    if (tokens_.accept("ORDER BY")) {
      do select.order_by.push_back(sort_key());
      while (tokens_.accept(","));
    }
    limits(select);
    if (tokens_.accept("SETTINGS")) assignments();
  }

  Table subquery() {
    const bool is_enclosed = tokens_.accept("(");
    Table result{std::make_shared<const Select>(select()), {}};
    if (is_enclosed) tokens_.require(")");
    return result;
  }

  Table table() {
    if (tokens_.peek().kind == TokenKind::kString) {
      // FROM 'trips.csv' is short for FROM file('trips.csv').
      Expression file;
      file.kind = Expression::Kind::kCall;
      file.name = "file";
      file.position = tokens_.peek().position;
      file.arguments.emplace_back().value = tokens_.take().unquoted();
      return {std::move(file), parse_alias(tokens_)};
    }
    Table result =
        tokens_.peek().is("(") ? subquery() : Table{parse_table_name_or_call(tokens_), {}};
    result.alias = parse_alias(tokens_);
    return result;
  }

  void refuse_joins() {
    tokens_.refuse({"FINAL", "SAMPLE", "ARRAY JOIN", "LEFT ARRAY JOIN"});
    for (const std::string_view start : {",", "JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS",
                                         "ANY", "ALL", "ASOF", "SEMI", "ANTI", "GLOBAL"}) {
      if (tokens_.peek().is(start)) {
        tokens_.fail_here(ErrorCode::kNotImplemented, "JOIN is not supported.");
      }
    }
  }

  void group_by(Select& select) {
    using enum Select::Subtotals;
    if (tokens_.accept("GROUPING SETS (")) {
      select.subtotals = kSets;
      do select.set_sizes.push_back(add_keys(parse_expression(tokens_), select.group_by));
      while (tokens_.accept(","));
      tokens_.require(")");
      return;
    }
    select.subtotals =
        tokens_.accept("ROLLUP (") ? kRollup : (tokens_.accept("CUBE (") ? kCube : kNone);
    select.group_by_all = select.subtotals == kNone && tokens_.accept("ALL");
    if (!select.group_by_all) select.group_by = expressions();
    if (select.subtotals != kNone) {
      if (std::ranges::any_of(select.group_by, [](const Expression& key) {
            return key.is_call_of("tuple") && key.alias.empty();
          })) {
        tokens_.fail_here(
            ErrorCode::kNotImplemented,
            "Keys in brackets within ROLLUP or CUBE are not supported. Use GROUPING SETS.");
      }
      tokens_.require(")");
      return;
    }
    if (select.group_by.size() == 1 && !select.group_by[0].arguments.empty())
      add_keys(std::move(std::exchange(select.group_by, {})[0]), select.group_by);
    select.subtotals =
        tokens_.accept("WITH ROLLUP") ? kRollup : (tokens_.accept("WITH CUBE") ? kCube : kNone);
  }

  /// A tuple stands for its fields. Returns how many keys it added.
  static std::size_t add_keys(Expression written, std::vector<Expression>& keys) {
    if (!written.is_call_of("tuple") || !written.alias.empty()) {
      keys.push_back(std::move(written));
      return 1;
    }
    std::ranges::move(written.arguments, std::back_inserter(keys));
    return written.arguments.size();
  }

  std::vector<Expression> expressions() {
    std::vector<Expression> list;
    do list.push_back(parse_expression(tokens_));
    while (tokens_.accept(","));
    return list;
  }

  SortKey sort_key() {
    SortKey key{parse_expression(tokens_)};
    key.descending = tokens_.accept("DESC") || tokens_.accept("DESCENDING");
    if (!key.descending && !tokens_.accept("ASC")) tokens_.accept("ASCENDING");
    key.nulls_first = tokens_.accept("NULLS FIRST");
    if (!key.nulls_first) tokens_.accept("NULLS LAST");
    tokens_.refuse({"WITH FILL", "COLLATE"});
    return key;
  }

  void limits(Select& select) {
    select.limit = limit();
    if (select.limit.count && tokens_.accept("BY")) {
      select.limit_keys = expressions();
      select.limit_by = std::exchange(select.limit, limit());
    }
    if (tokens_.peek().is("WITH") && select.order_by.empty() && tokens_.peek_second().is("TIES")) {
      tokens_.fail_here(ErrorCode::kSyntaxError, "WITH TIES needs ORDER BY.");
    }
    select.with_ties = select.limit.count && tokens_.accept("WITH TIES");
    tokens_.refuse({"FETCH", "ROWS", "ROW"});
  }

  Limit limit() {
    Limit result;
    if (tokens_.accept("LIMIT")) {
      result.count = parse_expression(tokens_);
      if (tokens_.accept(","))
        result.offset = std::exchange(result.count, parse_expression(tokens_));
    }
    if (!result.offset && tokens_.accept("OFFSET")) result.offset = parse_expression(tokens_);
    return result;
  }

  TokenStream& tokens_;
  Statement statement_;
  std::unordered_set<std::string> aliases_;
  std::size_t nesting_ = 0;
};

}  // namespace

std::optional<Statement> Parser::next() {
  Token first = read_token(script_, position_);
  while (first.is(";")) first = read_token(script_, first.position + 1);
  if (first.kind == TokenKind::kEnd) return std::nullopt;
  TokenStream tokens(script_, first.position);
  Statement statement = StatementParser(tokens).parse();
  statement.text = script_;
  position_ = tokens.peek().position;
  return statement;
}

Schema parse_structure(std::string_view text) {
  TokenStream tokens(text, 0);
  Schema schema;
  std::unordered_set<std::string> names;
  do {
    std::string name = tokens.take_name("a column's name");
    if (!names.insert(name).second) {
      fail(ErrorCode::kDuplicateColumn, "The structure names {} twice.", excerpt(name));
    }
    schema.push_back({std::move(name), DataType::parse(tokens.take_type())});
  } while (tokens.accept(","));
  if (tokens.peek().kind != TokenKind::kEnd)
    tokens.fail_expecting("',' or the end of the structure");
  return schema;
}

}  // namespace tallystick::sql
