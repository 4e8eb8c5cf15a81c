#include "sql/parser.h"

#include <unordered_map>
#include <unordered_set>

#include "base/text.h"
#include "sql/change_parser.h"
#include "sql/query_parser.h"
#include "sql/table_statements.h"
#include "sql/token_stream.h"
#include "sql/user_parser.h"

namespace tallystick::sql {

namespace {

class StatementParser {
 public:
  explicit StatementParser(TokenStream& tokens) : tokens_(tokens) {
    tokens.shared.parse_query = [this](const Select* first) {
      return std::make_shared<const Select>(parse_select(tokens_, statement_, first));
    };
    tokens.shared.note_name = [this](const std::string& name, bool is_alias) {
      note_name(name, is_alias);
    };
  }

  Statement parse() {
    if (tokens_.sees("ATTACH") || tokens_.sees("DETACH"))
      tokens_.fail_here(
          ErrorCode::kNotImplemented,
          "ATTACH and DETACH are not supported. A Kafka table has SYSTEM STOP and SYSTEM START.");
    tokens_.refuse({"KILL MUTATION", "CREATE ROLE", "SET ROLE", "UNDROP"});
    if (std::optional<ChangeUser> change = parse_user_change(tokens_)) {
      statement_.body = std::move(*change);
    } else if (tokens_.accept("SET")) {
      statement_.body = Set{};
      parse_assignments(tokens_, statement_);
    } else if (tokens_.accept("INSERT")) {
      statement_.body = parse_insert(tokens_, statement_);
    } else {
      if (!parse_change(tokens_, statement_)) query();
      output();
    }
    if (tokens_.peek().kind != TokenKind::kEnd && !tokens_.peek().is(";")) {
      tokens_.fail_expecting("the end of the statement");
    }
    statement_.cluster = tokens_.shared.cluster;
    return std::move(statement_);
  }

 private:
  void note_name(const std::string& name, bool is_alias) {
    const std::size_t nesting = tokens_.shared.query_nesting;
    if (is_alias) aliases_.insert(name);
    if (!aliases_.contains(name)) {
      statement_.names.insert(name);
      deepest_use_[name] = std::max(deepest_use_[name], nesting);
    }
    // The query around a subquery has used its result.
    if (is_alias && deepest_use_[name] < nesting) statement_.names.erase(name);
  }

  void query() {
    if (tokens_.accept("DESCRIBE") || tokens_.accept("DESC")) {
      tokens_.accept("TABLE");
      statement_.body = Describe{parse_table(tokens_, statement_)};
    } else if (tokens_.accept("EXPLAIN")) {
      statement_.body = Explain{explanation(), parse_select(tokens_, statement_)};
    } else if (tokens_.accept("SHOW CREATE")) {
      statement_.body = ShowCreate{table_of_any_kind()};
    } else if (tokens_.accept("SHOW")) {
      statement_.body = parse_show(tokens_);
    } else if (tokens_.accept("KILL QUERY")) {
      statement_.body = parse_kill(tokens_);
    } else if (tokens_.accept("EXISTS")) {
      statement_.body = Exists{table_of_any_kind()};
    } else {
      statement_.body = parse_select(tokens_, statement_);
    }
  }

  Explain::Kind explanation() {
    using enum Explain::Kind;
    tokens_.refuse({"AST", "ESTIMATE", "QUERY TREE"});
    if (tokens_.accept("PIPELINE")) return kPipeline;
    if (tokens_.accept("ANALYZE")) return kAnalyze;
    if (tokens_.accept("SYNTAX")) return kSyntax;
    tokens_.accept("PLAN");
    return kPlan;
  }

  TableName table_of_any_kind() {
    tokens_.accept("TEMPORARY");
    if (!tokens_.accept("TABLE")) tokens_.accept("VIEW");
    return parse_table_name(tokens_);
  }

  void output() {
    if (const Position start = tokens_.peek().position; tokens_.accept("INTO OUTFILE")) {
      if (tokens_.peek().kind != TokenKind::kString || tokens_.peek().text.size() == 2)
        tokens_.fail_expecting("a path in quotes");
      statement_.outfile = tokens_.take().unquoted();
      statement_.replaces_outfile = tokens_.accept("TRUNCATE");
      statement_.outfile_text = tokens_.text_since(start);
      tokens_.refuse({"APPEND", "AND STDOUT", "COMPRESSION"});
    }
    if (tokens_.accept("SETTINGS")) parse_assignments(tokens_, statement_);
    if (!tokens_.accept("FORMAT")) return;
    statement_.format = tokens_.take_name("a format");
    if (tokens_.accept("SETTINGS")) parse_assignments(tokens_, statement_);
  }

  TokenStream& tokens_;
  Statement statement_;
  std::unordered_set<std::string> aliases_;
  std::unordered_map<std::string, std::size_t> deepest_use_;
};

}  // namespace

std::optional<Statement> Parser::next() {
  Token first = read_token(script_, position_);
  while (first.is(";")) first = read_token(script_, first.position + 1);
  if (first.kind == TokenKind::kEnd) return std::nullopt;
  TokenStream tokens(script_, first.position);
  tokens.shared.rows = rows_;
  Statement statement = StatementParser(tokens).parse();
  statement.text = script_;
  position_ = tokens.peek().position;
  statement.own_text = script_.substr(first.position, position_ - first.position);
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
