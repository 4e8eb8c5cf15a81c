#include "sql/query_parser.h"

#include <fmt/format.h>

#include <utility>

#include <algorithm>
#include "base/text.h"
#include "sql/expression_parser.h"
#include "sql/token_stream.h"
#include "sql/window_parser.h"

namespace tallystick::sql {
namespace {

constexpr std::size_t kMostJoins = 64;

class QueryParser {
 public:
  QueryParser(TokenStream& tokens, Statement& statement)
      : tokens_(tokens), statement_(statement), nesting_(tokens.shared.query_nesting) {}

  void assignments() {
    do {
      Assignment& assignment = statement_.settings.emplace_back();
      assignment.position = tokens_.peek().position;
      assignment.name = tokens_.take_name("a setting");
      tokens_.require("=");
      if (const Position start = tokens_.peek().position; tokens_.accept("{")) {
        while (tokens_.peek().kind == TokenKind::kString || tokens_.sees(":") || tokens_.sees(","))
          tokens_.take();
        tokens_.require("}");
        assignment.value = tokens_.text_since(start);
        continue;
      }
      if (tokens_.accept("-")) assignment.value = "-";
      const TokenKind kind = tokens_.peek().kind;
      if (kind == TokenKind::kEnd || kind == TokenKind::kSymbol) tokens_.fail_expecting("a value");
      assignment.value += tokens_.take().unquoted();
    } while (tokens_.accept(","));
  }

  Select select(const Select* first = nullptr) {
    ++nesting_;
    check_nesting(0);
    const bool shares_with = tokens_.sees("WITH");
    Select result = first != nullptr ? *first : operand();
    // The first operand's WITH holds for all.
    Select shared;
    if (shares_with) shared = {result.named_tables, result.named_values};
    result = combined(std::move(result), false);
    if (shares_with && !result.operands.empty()) {
      result.named_tables = std::move(shared.named_tables);
      result.named_values = std::move(shared.named_values);
    }
    --nesting_;
    return result;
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
      Expression file = make_call("file", tokens_.peek().position);
      file.arguments.emplace_back().value = tokens_.take().unquoted();
      return {std::move(file), parse_alias(tokens_)};
    }
    Table result =
        tokens_.peek().is("(") ? subquery() : Table{parse_table_name_or_call(tokens_), {}};
    result.alias = parse_alias(tokens_);
    return result;
  }

 private:
  void check_nesting(std::size_t more) const {
    if (nesting_ + more <= kDeepestSubquery) return;
    tokens_.fail_here(ErrorCode::kQueryTooDeep,
                      fmt::format("Subqueries may be nested at most {} deep.", kDeepestSubquery));
  }

  /// INTERSECT binds more tightly than UNION and EXCEPT.
  Select combined(Select left, bool only_intersects) {
    using enum SetOperator;
    for (std::size_t levels = 0;;) {
      SetOperator set_operator = kIntersect;
      if (!tokens_.accept("INTERSECT")) {
        if (only_intersects) return left;
        set_operator = tokens_.accept("UNION") ? kUnion : kExcept;
        if (set_operator == kExcept && !tokens_.accept("EXCEPT")) return left;
      }
      const bool is_distinct =
          !tokens_.accept("ALL") && (tokens_.accept("DISTINCT") || set_operator == kUnion);
      if (levels == 0 || set_operator != kUnion || left.set_operator != kUnion ||
          left.distinct != is_distinct) {
        check_nesting(levels++);
        Select whole{.set_operator = set_operator, .distinct = is_distinct};
        whole.operands.push_back(std::move(left));
        left = std::move(whole);
      }
      left.operands.push_back(set_operator == kIntersect ? operand() : combined(operand(), true));
    }
  }

  Select operand() {
    Select result;
    if (tokens_.accept("(")) {
      result = select();
      tokens_.require(")");
      return result;
    }
    if (tokens_.accept("WITH")) with(result);
    select_list(result);
    clauses(result);
    return result;
  }

  void with(Select& select) {
    tokens_.refuse({"RECURSIVE"});
    do {
      if (tokens_.sees("SELECT")) break;
      if (tokens_.peek_second().is("AS") && tokens_.peek_ahead(2).is("(")) {
        std::string name = tokens_.take_name("a name");
        tokens_.require("AS");
        select.named_tables.emplace_back(subquery()).alias = std::move(name);
      } else if (select.named_values.emplace_back(parse_expression(tokens_)).alias.empty()) {
        tokens_.fail_expecting("'AS' and a name");
      }
    } while (tokens_.accept(","));
  }

  void select_list(Select& select) {
    tokens_.require("SELECT");
    if (tokens_.accept("DISTINCT ON (")) {
      select.limit_keys = expressions();
      select.limit_by.count.emplace().value = std::uint64_t{1};
      tokens_.require(")");
    } else if (!tokens_.sees("ALL ,") && !tokens_.sees("ALL FROM") && !tokens_.accept("ALL")) {
      select.distinct = tokens_.accept("DISTINCT");
    }
    if (tokens_.peek_second().kind == TokenKind::kNumber && tokens_.peek_second().text[0] != '.')
      tokens_.refuse({"TOP"});
    do {
      if (!select.columns.empty() && tokens_.peek().is("FROM")) break;
      select.columns.push_back(parse_column(tokens_));
      if (select.columns.back().kind == Expression::Kind::kStar) statement_.has_star = true;
    } while (tokens_.accept(","));
  }

  void clauses(Select& select) {
    if (tokens_.accept("FROM")) select.from = table();
    while (add_join(select)) {
      if (select.joins.size() > kMostJoins)
        tokens_.fail_here(ErrorCode::kQueryTooBig,
                          fmt::format("A SELECT may have at most {} joins.", kMostJoins));
    }
    for (const std::string_view clause : {"PREWHERE", "WHERE"}) {
      if (!tokens_.accept(clause)) continue;
      Expression condition = parse_expression(tokens_);
      select.where = select.where ? make_call("and", condition.position, {*select.where, condition})
                                  : std::move(condition);
    }
    if (tokens_.accept("GROUP BY")) group_by(select);
    select.with_totals = tokens_.accept("WITH TOTALS");
    if (tokens_.accept("HAVING")) select.having = parse_expression(tokens_);
    for (bool has_more = tokens_.accept("WINDOW"); has_more; has_more = tokens_.accept(",")) {
      std::string name = tokens_.take_name("a window's name");
      tokens_.require("AS");
      select.windows.emplace_back(std::move(name), parse_window(tokens_));
    }
    if (tokens_.accept("QUALIFY")) select.qualify = parse_expression(tokens_);
    if (tokens_.accept("ORDER BY")) {
      do select.order_by.push_back(parse_sort_key(tokens_));
      while (tokens_.accept(","));
      if (tokens_.accept("INTERPOLATE")) interpolate(select);
    }
    limits(select);
    if (tokens_.accept("SETTINGS")) assignments();
  }

  /// False if none comes next.
  bool add_join(Select& select) {
    tokens_.accept("FINAL");  // Tables are always read so.
    tokens_.refuse({"SAMPLE", "NATURAL", "PASTE JOIN"});
    if (const bool is_left = tokens_.accept("LEFT ARRAY JOIN");
        is_left || tokens_.accept("ARRAY JOIN") || tokens_.accept("INNER ARRAY JOIN")) {
      ArrayJoin join{is_left, {}};
      do join.arrays.push_back(parse_column(tokens_));
      while (tokens_.accept(","));
      select.joins.emplace_back(std::move(join));
      return true;
    }
    Join join{.position = tokens_.peek().position};
    const bool is_cross = select.from && (tokens_.accept(",") || tokens_.accept("CROSS JOIN"));
    if (!is_cross && !(select.from && join_words(join))) return false;
    join.table = table();
    if (!is_cross && tokens_.accept("USING")) {
      const bool is_enclosed = tokens_.accept("(");
      do join.using_names.push_back(parse_table_name_or_call(tokens_));
      while (tokens_.accept(","));
      if (is_enclosed) tokens_.require(")");
    } else if (!is_cross) {
      if (!tokens_.accept("ON")) tokens_.fail_expecting("'ON' or 'USING'");
      join.on = parse_expression(tokens_);
    }
    select.joins.emplace_back(std::move(join));
    return true;
  }

  /// Up to and including JOIN.
  bool join_words(Join& join) {
    using enum Join::Kind;
    using enum Join::Strictness;
    const auto accept_one = [&]<typename T>(std::initializer_list<std::string_view> words,
                                            T& value) {
      const auto* word =
          std::ranges::find_if(words, [&](std::string_view one) { return tokens_.accept(one); });
      if (word != words.end()) value = static_cast<T>(word - words.begin());
      return word != words.end();
    };
    const auto strictness = [&] {
      return accept_one({"ALL", "ANY", "SEMI", "ANTI", "ASOF"}, join.strictness);
    };
    tokens_.accept("GLOBAL");
    const bool has_strictness = strictness();
    const bool has_kind = accept_one({"INNER", "LEFT", "RIGHT", "FULL"}, join.kind);
    tokens_.accept("OUTER");
    if (!has_strictness) strictness();
    tokens_.accept("OUTER");
    if (tokens_.peek().position == join.position && !tokens_.sees("JOIN")) return false;

    const bool filters = join.strictness == kSemi || join.strictness == kAnti;
    if (filters && !has_kind) join.kind = kLeft;
    if ((join.kind == kFull && join.strictness != kAll) || (join.kind == kInner && filters) ||
        (join.kind == kRight && join.strictness == kAsof))
      tokens_.fail_here(ErrorCode::kNotImplemented, "This kind of JOIN is not supported.");
    tokens_.require("JOIN");
    return true;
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

  void interpolate(Select& select) {
    auto& columns = select.interpolate.emplace();
    if (!tokens_.accept("(")) return;
    do {
      Expression column = parse_table_name_or_call(tokens_);
      columns.emplace_back(column.name, tokens_.accept("AS") ? parse_expression(tokens_) : column);
    } while (tokens_.accept(","));
    tokens_.require(")");
  }

  void limits(Select& select) {
    select.limit = limit();
    if (select.limit.count && select.limit_keys.empty() && tokens_.accept("BY")) {
      select.limit_keys = expressions();
      select.limit_by = std::exchange(select.limit, limit());
    }
    if (!select.limit.count && (tokens_.accept("FETCH FIRST") || tokens_.accept("FETCH NEXT"))) {
      select.limit.count = parse_expression(tokens_);
      if (!tokens_.accept("ROW")) tokens_.require("ROWS");
      if (!tokens_.sees("WITH TIES")) tokens_.require("ONLY");
    }
    if (tokens_.peek().is("WITH") && select.order_by.empty() && tokens_.peek_second().is("TIES")) {
      tokens_.fail_here(ErrorCode::kSyntaxError, "WITH TIES needs ORDER BY.");
    }
    select.with_ties = select.limit.count && tokens_.accept("WITH TIES");
  }

  Limit limit() {
    Limit result;
    if (tokens_.accept("LIMIT")) {
      result.count = parse_expression(tokens_);
      if (tokens_.accept(","))
        result.offset = std::exchange(result.count, parse_expression(tokens_));
    }
    if (!result.offset && tokens_.accept("OFFSET")) {
      result.offset = parse_expression(tokens_);
      if (!tokens_.accept("ROW")) tokens_.accept("ROWS");
    }
    return result;
  }

  TokenStream& tokens_;
  Statement& statement_;
  std::size_t& nesting_;
};

}  // namespace

Select parse_select(TokenStream& tokens, Statement& statement, const Select* first) {
  return QueryParser(tokens, statement).select(first);
}

Table parse_table(TokenStream& tokens, Statement& statement) {
  QueryParser parser(tokens, statement);
  return tokens.sees_query() ? parser.subquery() : parser.table();
}

void parse_assignments(TokenStream& tokens, Statement& statement) {
  QueryParser(tokens, statement).assignments();
}

}  // namespace tallystick::sql
