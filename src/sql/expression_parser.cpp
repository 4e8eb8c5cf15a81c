#include "sql/expression_parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <ranges>
#include <utility>
#include "base/text.h"
#include "column/number_text.h"
#include "sql/window_parser.h"

namespace tallystick::sql {
namespace {

using Kind = Expression::Kind;

/// From the loosest to the tightest.
enum Level : std::uint8_t {
  kChoice,
  kOr,
  kAnd,
  kNot,
  kIsNull,
  kBetween,
  kCompare,
  kConcat,
  kSum,
  kProduct,
  kNegate,
  kPostfix,
};

struct Operator {
  std::string_view spelling;
  Level level;
  std::string_view function;
};

constexpr auto kOperators = std::to_array<Operator>({
    {"?", kChoice, "if"},
    {"OR", kOr, "or"},
    {"AND", kAnd, "and"},
    {"IS NULL", kIsNull, "isNull"},
    {"IS NOT NULL", kIsNull, "isNotNull"},
    {"IS TRUE", kIsNull, "if"},
    {"IS NOT TRUE", kIsNull, "if"},
    {"IS FALSE", kIsNull, "if"},
    {"IS NOT FALSE", kIsNull, "if"},
    {"BETWEEN", kBetween, "and"},
    {"NOT BETWEEN", kBetween, "or"},
    {"=", kCompare, "equals"},
    {"==", kCompare, "equals"},
    {"!=", kCompare, "notEquals"},
    {"<>", kCompare, "notEquals"},
    {"<", kCompare, "less"},
    {"<=", kCompare, "lessOrEquals"},
    {">", kCompare, "greater"},
    {">=", kCompare, "greaterOrEquals"},
    {"IN", kCompare, "in"},
    {"NOT IN", kCompare, "notIn"},
    {"GLOBAL IN", kCompare, "in"},
    {"GLOBAL NOT IN", kCompare, "notIn"},
    {"<=>", kCompare, "isNotDistinctFrom"},
    {"IS NOT DISTINCT FROM", kCompare, "isNotDistinctFrom"},
    {"IS DISTINCT FROM", kCompare, "isDistinctFrom"},
    {"LIKE", kCompare, "like"},
    {"NOT LIKE", kCompare, "notLike"},
    {"ILIKE", kCompare, "ilike"},
    {"NOT ILIKE", kCompare, "notILike"},
    {"REGEXP", kCompare, "match"},
    {"||", kConcat, "concat"},
    {"+", kSum, "plus"},
    {"-", kSum, "minus"},
    {"*", kProduct, "multiply"},
    {"/", kProduct, "divide"},
    {"%", kProduct, "modulo"},
    {"MOD", kProduct, "modulo"},
    {"DIV", kProduct, "intDiv"},
    {"::", kPostfix, "CAST"},
});

/// Words that end an expression, and so cannot be an alias without AS.
constexpr auto kReserved = std::to_array<std::string_view>(
    {"ALL",   "AND",      "ANTI",    "ANY",     "ARRAY",  "AS",        "ASOF", "BETWEEN",  "CROSS",
     "ELSE",  "END",      "EXCEPT",  "FETCH",   "FINAL",  "FORMAT",    "FROM", "FULL",     "GLOBAL",
     "GROUP", "HAVING",   "ILIKE",   "IN",      "INNER",  "INTERSECT", "INTO", "IS",       "JOIN",
     "LEFT",  "LIKE",     "LIMIT",   "NATURAL", "NOT",    "OFFSET",    "ON",   "OR",       "ORDER",
     "PASTE", "PREWHERE", "QUALIFY", "RIGHT",   "SAMPLE", "SELECT",    "SEMI", "SETTINGS", "THEN",
     "UNION", "USING",    "WHEN",    "WHERE",   "WINDOW", "WITH"});

constexpr auto kDateParts =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"YEAR", "toYear"},
                                                                  {"QUARTER", "toQuarter"},
                                                                  {"MONTH", "toMonth"},
                                                                  {"DAY", "toDayOfMonth"},
                                                                  {"HOUR", "toHour"},
                                                                  {"MINUTE", "toMinute"},
                                                                  {"SECOND", "toSecond"}});

bool is_reserved(const Token& token) {
  return std::ranges::any_of(kReserved, [&](std::string_view word) { return token.is(word); });
}

std::optional<std::string_view> interval_unit(std::string_view word) {
  if (word.ends_with('s') || word.ends_with('S')) word.remove_suffix(1);
  const auto* unit =
      std::ranges::find_if(kIntervalUnits, std::bind_front(equal_ignoring_case, word));
  return unit != kIntervalUnits.end() ? std::optional(*unit) : std::nullopt;
}

/// As in dateDiff(day, a, b).
bool takes_bare_unit(std::string_view function) {
  std::string name = to_lower(function);
  std::erase(name, '_');
  return name == "datediff" || name == "dateadd" || name == "datesub";
}

Expression leaf(Kind kind, Position position, Value value = {}) {
  Expression expression;
  expression.kind = kind;
  expression.position = position;
  expression.value = std::move(value);
  return expression;
}

std::size_t node_count(const Expression& expression) {
  std::size_t count = 1;
  for (const Expression& argument : expression.arguments) count += node_count(argument);
  return count;
}

class ExpressionParser {
 public:
  explicit ExpressionParser(TokenStream& tokens) : tokens_(tokens) {}

  Expression unaliased() { return binary(kChoice); }

  Expression aliased() {
    Expression expression = binary(kChoice);
    if (tokens_.accept("->")) expression = lambda(std::move(expression));
    if (tokens_.accept("AS")) {
      expression.alias = tokens_.take_name("an alias");
      tokens_.shared.note_name(expression.alias, true);
    }
    return expression;
  }

  Expression column() {
    Expression column = aliased();
    if (column.kind == Kind::kCall && equal_ignoring_case(column.name, "COLUMNS")) {
      if (column.arguments.size() != 1 ||
          !std::holds_alternative<std::string>(column.arguments[0].value))
        tokens_.fail_here(ErrorCode::kBadArguments, "COLUMNS takes one pattern, in quotes.");
      column = leaf(Kind::kStar, column.position, column.arguments[0].value);
    }
    if (column.kind != Kind::kStar) {
      if (column.alias.empty()) column.alias = parse_alias(tokens_);
      tokens_.shared.note_name(column.alias, true);
      return column;
    }

    for (;;) {
      const Token word = tokens_.peek();
      const Token next = tokens_.peek_second();
      const bool is_set_operator = next.is("SELECT") || next.is("ALL") || next.is("DISTINCT") ||
                                   tokens_.sees("EXCEPT ( SELECT");
      const auto kinds = {"EXCEPT", "REPLACE", "APPLY"};
      const auto* kind = std::ranges::find_if(
          kinds, [&](const char* one) { return !is_set_operator && tokens_.accept(one); });
      if (kind == kinds.end()) return column;
      check_depth(column.parameters.size());
      Expression& change = column.parameters.emplace_back(call(*kind, word.position));
      tokens_.accept("STRICT");
      tokens_.accept("(") ? void(arguments(change)) : add(change, aliased());
    }
  }

  Expression name_or_call() {
    if (const Position position = tokens_.peek().position; tokens_.accept("{"))
      return parameter(position);
    Expression expression = leaf(Kind::kName, tokens_.peek().position);
    expression.name = tokens_.take_name("a name");
    if (tokens_.accept("(")) return function_call(expression);
    while (expression.kind == Kind::kName && tokens_.accept(".")) {
      if (!expression.qualifier.empty()) expression.qualifier += '.';
      expression.qualifier += expression.name;
      if (tokens_.accept("*")) {
        expression.kind = Kind::kStar;
      } else {
        expression.name = tokens_.take_name("a name");
      }
    }
    if (expression.kind == Kind::kName) tokens_.shared.note_name(expression.name, false);
    return expression;
  }

 private:
  void check_depth(std::size_t depth) const {
    if (depth <= kDeepestExpression) return;
    tokens_.fail_here(
        ErrorCode::kQueryTooDeep,
        fmt::format("An expression may be nested at most {} deep.", kDeepestExpression));
  }

  void add(Expression& call, Expression argument) const {
    call.depth = std::max(call.depth, argument.depth + 1);
    check_depth(call.depth);
    call.arguments.push_back(std::move(argument));
  }

  template <typename... Arguments>
  Expression call(std::string_view function, Position position, Arguments... arguments) const {
    Expression expression = leaf(Kind::kCall, position);
    expression.name = function;
    (add(expression, std::move(arguments)), ...);
    return expression;
  }

  Expression binary(int loosest) {
    check_depth(++tokens_.shared.nesting);
    Expression left = prefixed();
    for (;;) {
      const Position position = tokens_.peek().position;
      const auto* found = std::ranges::find_if(kOperators, [&](const Operator& candidate) {
        return candidate.level >= loosest && tokens_.accept(candidate.spelling);
      });
      if (found == kOperators.end()) break;
      left = apply(*found, position, std::move(left));
    }
    tokens_.refuse({"COLLATE"});
    --tokens_.shared.nesting;
    return left;
  }

  Expression apply(const Operator& op, Position position, Expression left) {
    if (op.spelling.ends_with("NULL")) return call(op.function, position, std::move(left));
    if (op.level == kCompare && (tokens_.sees("ANY ( SELECT") || tokens_.sees("ALL ( SELECT"))) {
      const bool is_any = tokens_.peek().is("ANY");
      if (op.function != (is_any ? "equals" : "notEquals"))
        unsupported("Comparisons other than = ANY and != ALL");
      tokens_.take();
      return call(is_any ? "in" : "notIn", position, std::move(left), primary());
    }
    if (op.level == kIsNull) {
      if (op.spelling.ends_with("FALSE")) left = call("not", position, std::move(left));
      const auto truth = [&](bool holds) {
        return leaf(Kind::kLiteral, position, std::uint64_t{holds});
      };
      const bool is_negated = op.spelling.starts_with("IS NOT");
      return call(op.function, position, std::move(left), truth(!is_negated), truth(is_negated));
    }
    if (op.level == kPostfix) return call(op.function, position, std::move(left), type_name());
    if (op.level == kBetween) return between(op, position, std::move(left));
    if (op.level == kChoice) {
      Expression chosen = call(op.function, position, std::move(left), binary(kChoice));
      tokens_.require(":");
      add(chosen, binary(kChoice));
      return chosen;
    }
    // A chain of these is one call, so that a long list of conditions is not deep.
    const bool chains = op.level == kOr || op.level == kAnd || op.level == kConcat;
    if (!chains || !left.is_call_of(op.function) || !left.alias.empty()) {
      left = call(op.function, position, std::move(left));
    }
    add(left, binary(op.level + 1));
    return left;
  }

  Expression between(const Operator& op, Position position, Expression value) {
    // The value is written twice, so nesting would double the tree each time.
    tokens_.shared.copied_nodes += node_count(value);
    if (tokens_.shared.copied_nodes > kLongestStatement / 8) {
      tokens_.fail_here(ErrorCode::kQueryTooBig, "BETWEEN is nested too deeply.");
    }
    const bool inside = op.function == "and";
    Expression low = call(inside ? "greaterOrEquals" : "less", position, value, binary(kCompare));
    tokens_.require("AND");
    Expression high =
        call(inside ? "lessOrEquals" : "greater", position, std::move(value), binary(kCompare));
    return call(op.function, position, std::move(low), std::move(high));
  }

  Expression lambda(Expression names) {
    const Position position = names.position;
    if (!names.is_call_of("tuple")) names = call("tuple", position, std::move(names));
    for (const Expression& name : names.arguments) {
      if (name.kind != Kind::kName || !name.qualifier.empty())
        tokens_.fail_here(ErrorCode::kSyntaxError, "Only names may stand before ->.");
      tokens_.shared.note_name(name.name, true);
    }
    return call("lambda", position, std::move(names), binary(kChoice));
  }

  Expression subquery() {
    if (!tokens_.shared.parse_query) tokens_.fail_expecting("an expression");
    Expression result = leaf(Kind::kSubquery, tokens_.peek().position);
    result.name = fmt::format("_subquery_{}", ++tokens_.shared.subqueries);
    result.subquery = tokens_.shared.parse_query(nullptr);
    return result;
  }

  Expression prefixed() {
    const Position position = tokens_.peek().position;
    if (tokens_.accept("NOT")) return call("not", position, binary(kNot));
    if (tokens_.accept("+")) return binary(kNegate);
    if (!tokens_.accept("-")) return with_subscripts(primary());
    if (tokens_.peek().kind == TokenKind::kNumber) return number(position, true);
    return call("negate", position, binary(kNegate));
  }

  /// a[i], t.1 and t.name
  Expression with_subscripts(Expression value) {
    for (;;) {
      const Token token = tokens_.peek();
      const auto take_field = [&](Value field) {
        value = call("tupleElement", token.position, std::move(value),
                     leaf(Kind::kLiteral, token.position, std::move(field)));
      };
      if (tokens_.accept("[")) {
        value = call("arrayElement", token.position, std::move(value), aliased());
        tokens_.require("]");
      } else if (tokens_.accept(".")) {
        take_field(tokens_.take_name("a field"));
      } else if (token.kind == TokenKind::kNumber && token.text.starts_with('.')) {
        // To the lexer, .1.2 is one number.
        for (const auto part : tokens_.take().text.substr(1) | std::views::split('.')) {
          const std::string field(part.begin(), part.end());
          const Int128 number = parse_integer(field).value_or(-1);
          take_field(fits<std::uint64_t>(number) ? Value(static_cast<std::uint64_t>(number))
                                                 : field);
        }
      } else {
        return value;
      }
    }
  }

  Expression primary() {
    const Token token = tokens_.peek();
    const Position position = token.position;
    if (token.kind == TokenKind::kNumber) return number(position, false);
    if (token.kind == TokenKind::kString) return string();
    if (tokens_.accept("[")) {
      Expression array = call("array", position);
      arguments(array, "]");
      return array;
    }
    if (tokens_.accept("(")) return parenthesised(position);
    if (tokens_.accept("*")) return leaf(Kind::kStar, position);
    if (tokens_.accept("{")) return parameter(position);
    if (token.kind == TokenKind::kQuotedName) return name_or_call();
    if (token.kind != TokenKind::kWord) tokens_.fail_expecting("an expression");
    return word();
  }

  Expression word() {
    const Token token = tokens_.peek();
    const Token next = tokens_.peek_second();
    const Position position = token.position;
    if (tokens_.accept("NULL")) return leaf(Kind::kLiteral, position);
    if (tokens_.accept("TRUE")) return leaf(Kind::kBool, position, std::uint64_t{1});
    if (tokens_.accept("FALSE")) return leaf(Kind::kBool, position, std::uint64_t{0});
    if (tokens_.accept("inf")) return leaf(Kind::kLiteral, position, HUGE_VAL);
    if (tokens_.accept("nan")) return leaf(Kind::kLiteral, position, std::nan(""));
    if (tokens_.accept("CASE")) return case_expression(position);
    if (tokens_.accept("CAST (")) return cast(position);
    if (next.kind == TokenKind::kString) {
      if (tokens_.accept("DATE")) return call("toDate", position, string());
      if (tokens_.accept("TIMESTAMP")) return call("toDateTime", position, string());
    }
    if (token.is("INTERVAL") && starts_interval()) return interval();
    if (tokens_.sees_query()) return subquery();
    if (token.is("FROM") || token.is("WHERE")) tokens_.fail_expecting("an expression");
    return name_or_call();
  }

  /// Otherwise the word is a column's name.
  [[nodiscard]] bool starts_interval() const {
    const Token next = tokens_.peek_second();
    if (next.kind == TokenKind::kWord)
      return !is_reserved(next) &&
             (tokens_.peek_ahead(2).is("(") || interval_unit(tokens_.peek_ahead(2).text));
    return next.kind == TokenKind::kNumber || next.kind == TokenKind::kString || next.is("(") ||
           next.is("{") || (next.is("-") && interval_unit(tokens_.peek_ahead(3).text));
  }

  /// INTERVAL 2 DAY, or INTERVAL '2 days'.
  Expression interval() {
    const Position position = tokens_.take().position;
    // A string with its unit is all of it, so a sign after that belongs to the expression around.
    const bool has_unit = tokens_.peek().kind == TokenKind::kString &&
                          tokens_.peek().text.find(' ') != std::string_view::npos;
    Expression count = has_unit ? string() : binary(kSum);
    std::optional<std::string_view> unit;
    if (auto* text = std::get_if<std::string>(&count.value);
        text != nullptr && count.kind == Kind::kLiteral && text->find(' ') != std::string::npos) {
      unit = interval_unit(trim(text->substr(text->find(' '))));
      text->resize(text->find(' '));
    } else {
      unit = interval_unit(tokens_.peek().text);
      if (unit) tokens_.take();
    }
    if (!unit) tokens_.fail_expecting("one unit from NANOSECOND to YEAR");
    return call(fmt::format("toInterval{}", *unit), position, std::move(count));
  }

  Expression string() {
    const Token token = tokens_.take();
    return leaf(Kind::kLiteral, token.position, token.unquoted());
  }

  Expression type_name() {
    const Position position = tokens_.peek().position;
    return leaf(Kind::kLiteral, position, tokens_.take_type());
  }

  Expression number(Position position, bool negative) {
    std::string digits(tokens_.peek().text);
    std::erase(digits, '_');
    const char mark = digits.size() > 2 && digits[0] == '0' ? to_lower(digits[1]) : '0';
    const int base = mark == 'x' ? 16 : (mark == 'b' ? 2 : 10);
    const std::string_view whole_digits = std::string_view(digits).substr(base == 10 ? 0 : 2);
    std::uint64_t whole = 0;
    const auto [end, error] =
        std::from_chars(whole_digits.begin(), whole_digits.end(), whole, base);
    Value value = whole;
    if (error != std::errc() || end != whole_digits.end() ||
        (negative && whole > std::uint64_t{1} << 63)) {
      bool out_of_range = false;
      const std::optional<double> real = parse_float<double>(digits, out_of_range);
      if (!real) tokens_.fail_expecting("a number");
      value = negative ? -*real : *real;
    } else if (negative && whole != 0) {
      value = static_cast<std::int64_t>(0 - whole);
    }
    tokens_.take();
    return leaf(Kind::kLiteral, position, std::move(value));
  }

  Expression parameter(Position position) {
    Expression expression = leaf(Kind::kParameter, position);
    expression.name = tokens_.take_name("a parameter's name");
    tokens_.require(":");
    expression.value = tokens_.take_type();
    tokens_.require("}");
    return expression;
  }

  Expression parenthesised(Position position) {
    Expression tuple = call("tuple", position);
    if (!arguments(tuple) && tuple.arguments.size() == 1) return std::move(tuple.arguments[0]);
    return tuple;
  }

  /// Up to and including the closing bracket. Returns whether a comma stood last.
  bool arguments(Expression& call, std::string_view closing = ")") {
    bool has_comma = false;
    while (!tokens_.accept(closing)) {
      Expression argument = aliased();
      // (SELECT 1) UNION ALL (SELECT 2) starts like an expression.
      if (argument.subquery &&
          (tokens_.sees("UNION") || tokens_.sees("INTERSECT") || tokens_.sees("EXCEPT")))
        argument.subquery = tokens_.shared.parse_query(argument.subquery.get());
      add(call, std::move(argument));
      has_comma = tokens_.accept(",");
      if (!has_comma && equal_ignoring_case(call.name, "substring"))
        has_comma = tokens_.accept(call.arguments.size() == 1 ? "FROM" : "FOR");
      if (!has_comma && !tokens_.peek().is(closing))
        tokens_.fail_expecting(fmt::format("',' or '{}'", closing));
    }
    return has_comma;
  }

  Expression function_call(const Expression& name) {
    Expression result = call(name.name, name.position);
    if (equal_ignoring_case(name.name, "EXTRACT") && tokens_.peek_second().is("FROM")) {
      const auto* part = std::ranges::find_if(
          kDateParts, [&](auto& entry) { return tokens_.accept(entry.first); });
      if (part == kDateParts.end()) tokens_.fail_expecting("a part of a date");
      result.name = part->second;
      tokens_.require("FROM");
    } else if (tokens_.accept("DISTINCT")) {
      result.name += "Distinct";
    } else if (interval_unit(tokens_.peek().text) && tokens_.peek_second().is(",") &&
               takes_bare_unit(name.name)) {
      add(result, leaf(Kind::kLiteral, name.position, to_lower(tokens_.take().text)));
      tokens_.take();
    } else if (equal_ignoring_case(name.name, "trim") &&
               (tokens_.sees("BOTH") || tokens_.sees("LEADING") || tokens_.sees("TRAILING"))) {
      return trim_call(name.position);
    }
    arguments(result);
    // position(part IN text)
    if (equal_ignoring_case(name.name, "position") && result.arguments.size() == 1 &&
        result.arguments[0].is_call_of("in")) {
      std::vector<Expression> both = std::move(result.arguments[0].arguments);
      std::ranges::reverse(both);
      result.arguments = std::move(both);
    }
    if (tokens_.accept("(")) {
      result.parameters = std::exchange(result.arguments, {});
      if (tokens_.accept("DISTINCT")) result.name += "Distinct";
      arguments(result);
    }
    if (tokens_.accept("FILTER ( WHERE")) {
      result.name += "If";
      add(result, binary(kChoice));
      tokens_.require(")");
    }
    tokens_.refuse({"RESPECT NULLS", "IGNORE NULLS"});
    if (tokens_.accept("OVER")) {
      result.window = std::make_shared<const Window>(
          tokens_.sees("(") ? parse_window(tokens_) : Window{tokens_.take_name("a window")});
    }
    return result;
  }

  /// After the bracket of trim(LEADING 'x' FROM text).
  Expression trim_call(Position position) {
    const Token side = tokens_.take();
    Expression blanks =
        tokens_.sees("FROM") ? leaf(Kind::kLiteral, position, " ") : binary(kChoice);
    tokens_.require("FROM");
    Expression result =
        call(side.is("BOTH") ? "trimBoth" : (side.is("LEADING") ? "trimLeft" : "trimRight"),
             position, binary(kChoice), std::move(blanks));
    tokens_.require(")");
    return result;
  }

  Expression cast(Position position) {
    Expression result = call("CAST", position, binary(kChoice));
    if (tokens_.accept(",")) {
      add(result, binary(kChoice));
    } else {
      tokens_.require("AS");
      add(result, type_name());
    }
    tokens_.require(")");
    return result;
  }

  Expression case_expression(Position position) {
    const bool has_subject = !tokens_.peek().is("WHEN");
    Expression result = call(has_subject ? "caseWithExpression" : "multiIf", position);
    if (has_subject) add(result, binary(kChoice));
    tokens_.require("WHEN");
    do {
      add(result, binary(kChoice));
      tokens_.require("THEN");
      add(result, binary(kChoice));
    } while (tokens_.accept("WHEN"));
    add(result, tokens_.accept("ELSE") ? binary(kChoice) : leaf(Kind::kLiteral, position));
    tokens_.require("END");
    return result;
  }

  [[noreturn]] void unsupported(std::string_view features) const {
    tokens_.fail_here(ErrorCode::kNotImplemented, fmt::format("{} are not supported.", features));
  }

  TokenStream& tokens_;
};

}  // namespace

Expression parse_expression(TokenStream& tokens) { return ExpressionParser(tokens).aliased(); }

Expression parse_unaliased(TokenStream& tokens) { return ExpressionParser(tokens).unaliased(); }

Expression parse_column(TokenStream& tokens) { return ExpressionParser(tokens).column(); }

SortKey parse_sort_key(TokenStream& tokens) {
  SortKey key{parse_expression(tokens)};
  key.descending = tokens.accept("DESC") || tokens.accept("DESCENDING");
  if (!key.descending && !tokens.accept("ASC")) tokens.accept("ASCENDING");
  key.nulls_first = tokens.accept("NULLS FIRST");
  if (!key.nulls_first) tokens.accept("NULLS LAST");
  tokens.refuse({"COLLATE"});
  if (!tokens.accept("WITH FILL")) return key;
  const auto part = [&](std::string_view word) {
    return tokens.accept(word) ? std::optional(parse_expression(tokens)) : std::nullopt;
  };
  key.fill = std::make_shared<const Fill>(Fill{part("FROM"), part("TO"), part("STEP")});
  tokens.refuse({"STALENESS"});
  return key;
}

std::string parse_alias(TokenStream& tokens) {
  if (tokens.accept("AS")) return tokens.take_name("an alias");
  const Token& token = tokens.peek();
  const bool is_bare = token.kind == TokenKind::kWord && !is_reserved(token);
  if (!is_bare && token.kind != TokenKind::kQuotedName) return {};
  tokens.hope_for(
      {"FROM", "WHERE", "GROUP BY", "HAVING", "ORDER BY", "LIMIT", "SETTINGS", "FORMAT"});
  return tokens.take_name("an alias");
}

Expression parse_table_name_or_call(TokenStream& tokens) {
  return ExpressionParser(tokens).name_or_call();
}

std::string normal_text(std::string_view text) {
  TokenStream tokens(text, 0);
  return to_text(parse_expression(tokens));
}

}  // namespace tallystick::sql
