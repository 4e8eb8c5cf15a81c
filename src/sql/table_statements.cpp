#include "sql/table_statements.h"

#include <fmt/format.h>
#include <utility>

#include "base/override.h"
#include "base/text.h"
#include "sql/expression_parser.h"
#include "sql/query_parser.h"

namespace tallystick::sql {

namespace {

using Kind = Expression::Kind;

Expression text_literal(std::string text) { return {Kind::kLiteral, kNoPosition, std::move(text)}; }

std::string take_string(TokenStream& tokens, std::string_view what) {
  if (tokens.peek().kind != TokenKind::kString)
    tokens.fail_expecting(fmt::format("{} in quotes", what));
  return tokens.take().unquoted();
}

ColumnDefinition parse_column_definition(TokenStream& tokens) {
  tokens.refuse({"PRIMARY KEY"});
  if (tokens.peek_ahead(2).kind != TokenKind::kSymbol || tokens.peek_ahead(3).is("SELECT"))
    tokens.refuse({"PROJECTION", "CONSTRAINT"});
  ColumnDefinition column{tokens.take_name("a column's name")};
  if (!tokens.sees("DEFAULT")) column.type = DataType::parse(tokens.take_type());
  if (!tokens.accept("NOT NULL") && tokens.accept("NULL")) column.type.nullable = true;
  if (tokens.accept("DEFAULT")) {
    const Position start = tokens.peek().position;
    const Override no_subqueries(tokens.shared.parse_query, nullptr);
    std::ignore = parse_expression(tokens);
    column.default_text = tokens.text_since(start);
  }
  if (tokens.accept("COMMENT")) column.comment = take_string(tokens, "a comment");
  tokens.refuse({"MATERIALIZED", "ALIAS", "EPHEMERAL", "CODEC", "TTL", "PRIMARY KEY"});
  return column;
}

void parse_engine(TokenStream& tokens) {
  if (!tokens.accept("ENGINE")) return;
  tokens.accept("=");
  if (!tokens.accept("Memory"))
    tokens.fail_here(ErrorCode::kUnknownEngine,
                     fmt::format("The engine {} is not supported. The only one is Memory.",
                                 excerpt(tokens.peek().text)));
  tokens.accept("( )");
}

Expression parse_values(TokenStream& tokens) {
  Expression rows = make_call("values", tokens.peek().position);
  do {
    tokens.require("(");
    Expression& row = rows.arguments.emplace_back(make_call("tuple", tokens.peek().position));
    do row.arguments.push_back(parse_expression(tokens));
    while (tokens.accept(",") && !tokens.sees(")"));
    tokens.require(")");
    tokens.accept(",");
  } while (tokens.sees("("));
  return rows;
}

/// Rows end with an empty line, and those of JSON also with a semicolon.
std::size_t length_of_rows(std::string_view text, bool is_json) {
  const std::size_t end = std::min({text.find("\n\n"), text.find("\n\r\n"), text.size()});
  bool is_in_string = false;
  for (std::size_t at = 0; is_json && at < end; ++at) {
    if (text[at] == ';' && !is_in_string) return at;
    if (text[at] == '"') is_in_string = !is_in_string;
    if (text[at] == '\\') ++at;
  }
  return end;
}

/// After FORMAT.
Insert::Data parse_rows(TokenStream& tokens) {
  if (tokens.peek().kind != TokenKind::kWord) tokens.fail_expecting("a format");
  Insert::Data data{.format = tokens.peek().unquoted()};
  std::string_view rest = tokens.text_after();
  if (trim(rest).empty() || trim(rest).starts_with(';')) {
    tokens.take();
    return data;
  }
  rest.remove_prefix(rest.find_first_not_of(" \t\r"));
  rest.remove_prefix(rest.find_first_not_of("\r\n"));
  data.text = rest.substr(0, length_of_rows(rest, to_lower(data.format).starts_with("json")));
  tokens.resume_after(data.text);
  return data;
}

class Listing {
 public:
  Listing(std::string table, std::initializer_list<const char*> columns)
      : select(select_all(make_name(std::move(table), "system"))) {
    if (columns.size() > 0) select.columns.clear();
    for (const char* column : columns) select.columns.push_back(make_name(column));
    select.order_by.push_back({make_name("name")});
  }

  void require(Expression condition) {
    select.where = select.where ? make_call("and", kNoPosition, {*select.where, condition})
                                : std::move(condition);
  }
  void require_equal(const char* column, std::string text) {
    require(make_call("equals", kNoPosition, {make_name(column), text_literal(std::move(text))}));
  }
  void add(const char* alias, Expression value) {
    select.columns.emplace_back(std::move(value)).alias = alias;
  }

  Select select;
};

Listing list_columns(TokenStream& tokens) {
  if (!tokens.accept("IN")) tokens.require("FROM");
  const auto call = [](const char* name, std::vector<Expression> arguments) {
    return make_call(name, kNoPosition, std::move(arguments));
  };
  Listing listing("columns", {"name", "type"});
  listing.select.columns[0].alias = "field";
  listing.add(
      "null",
      call("if", {call("match", {make_name("type"), text_literal("^(LowCardinality.)?Nullable")}),
                  text_literal("YES"), text_literal("NO")}));
  listing.add("key", text_literal(""));
  listing.add("default", call("nullIf", {make_name("default_expression"), text_literal("")}));
  listing.add("extra", text_literal(""));
  listing.require_equal("table", parse_table_name(tokens).name);
  return listing;
}

Listing choose_listing(TokenStream& tokens) {
  if (tokens.accept("DATABASES")) return {"databases", {"name"}};
  if (tokens.accept("FUNCTIONS")) return {"functions", {}};
  if (tokens.accept("COLUMNS") || tokens.accept("FIELDS")) return list_columns(tokens);
  if (const bool is_changed = tokens.accept("CHANGED SETTINGS");
      is_changed || tokens.accept("SETTINGS")) {
    Listing listing("settings", {"name", "type", "value"});
    if (is_changed) listing.require(make_name("changed"));
    return listing;
  }
  if (tokens.accept("SETTING")) {
    Listing listing("settings", {"value"});
    listing.require_equal("name", tokens.take_name("a setting"));
    return listing;
  }
  const bool is_temporary = tokens.accept("TEMPORARY");
  if (!tokens.accept("TABLES"))
    tokens.fail_here(
        ErrorCode::kNotImplemented,
        "SHOW supports only TABLES, DATABASES, COLUMNS, CREATE, FUNCTIONS and SETTINGS.");
  Listing listing("tables", {"name"});
  const bool has_database = tokens.accept("FROM") || tokens.accept("IN");
  listing.require_equal(
      "database", has_database ? tokens.take_name("a database") : (is_temporary ? "" : "default"));
  return listing;
}

}  // namespace

TableName parse_table_name(TokenStream& tokens) {
  TableName table{{}, tokens.take_name("a table's name")};
  if (tokens.accept("."))
    table.database = std::exchange(table.name, tokens.take_name("a table's name"));
  tokens.refuse({"ON CLUSTER"});
  return table;
}

Create parse_create(TokenStream& tokens, Statement& statement) {
  Create create;
  create.replaces = tokens.accept("OR REPLACE");
  create.is_temporary = tokens.accept("TEMPORARY");
  tokens.refuse(
      {"MATERIALIZED VIEW", "DATABASE", "FUNCTION", "DICTIONARY", "USER", "INDEX", "CLUSTER"});
  const bool is_view = tokens.accept("VIEW");
  if (!is_view) tokens.require("TABLE");
  create.if_not_exists = tokens.accept("IF NOT EXISTS");
  create.table = parse_table_name(tokens);
  if (is_view) {
    tokens.require("AS");
    const Position start = tokens.peek().position;
    create.select = parse_select(tokens, statement);
    create.view_text = tokens.text_since(start);
    if (!statement.settings.empty())
      tokens.fail_here(ErrorCode::kNotImplemented, "SETTINGS in a view are not supported.");
    return create;
  }
  if (tokens.accept("(")) {
    do create.columns.push_back(parse_column_definition(tokens));
    while (tokens.accept(",") && !tokens.sees(")"));
    tokens.require(")");
  }
  parse_engine(tokens);
  tokens.refuse({"ORDER BY", "PARTITION BY", "PRIMARY KEY", "TTL", "SETTINGS"});
  if (!tokens.accept("AS")) {
    if (create.columns.empty()) tokens.fail_expecting("columns in brackets, or 'AS'");
  } else if (tokens.sees_query() || tokens.sees("(") || !create.columns.empty()) {
    create.select = parse_select(tokens, statement);
  } else {
    create.like = parse_table_name(tokens);
    parse_engine(tokens);
  }
  return create;
}

Drop parse_drop(TokenStream& tokens, bool only_rows) {
  tokens.refuse({"DATABASE", "FUNCTION", "DICTIONARY", "USER"});
  Drop drop{.only_temporary = tokens.accept("TEMPORARY"),
            .only_view = tokens.accept("VIEW"),
            .only_rows = only_rows};
  if (!drop.only_view && !tokens.accept("TABLE") && !only_rows)
    tokens.fail_expecting("'TABLE' or 'VIEW'");
  drop.if_exists = tokens.accept("IF EXISTS");
  drop.table = parse_table_name(tokens);
  tokens.accept("SYNC");
  return drop;
}

Insert parse_insert(TokenStream& tokens, Statement& statement) {
  tokens.require("INTO");
  tokens.accept("TABLE");
  Insert insert;
  if (tokens.accept("FUNCTION")) {
    insert.target = parse_table_name_or_call(tokens);
  } else {
    insert.target = parse_table_name(tokens);
    if (!tokens.sees("( SELECT") && !tokens.sees("( WITH") && !tokens.accept("( * )") &&
        tokens.accept("(")) {
      do insert.columns.push_back(tokens.take_name("a column"));
      while (tokens.accept(","));
      tokens.require(")");
    }
  }
  tokens.refuse({"PARTITION BY"});
  const std::string path = tokens.accept("FROM INFILE") ? take_string(tokens, "a path") : "";
  if (tokens.accept("SETTINGS")) parse_assignments(tokens, statement);
  if (!path.empty()) {
    insert.rows = Insert::Data{path, tokens.accept("FORMAT") ? tokens.take_name("a format") : ""};
  } else if (tokens.sees("FORMAT Values (") ? tokens.accept("FORMAT Values")
                                            : tokens.accept("VALUES")) {
    insert.rows = parse_values(tokens);
  } else if (tokens.accept("FORMAT")) {
    insert.rows = parse_rows(tokens);
  } else {
    insert.rows = parse_select(tokens, statement);
  }
  return insert;
}

Select parse_show(TokenStream& tokens) {
  Listing listing = choose_listing(tokens);
  const bool is_negated = tokens.accept("NOT");
  if (const Token word = tokens.peek(); tokens.accept("LIKE") || tokens.accept("ILIKE")) {
    Expression fits =
        make_call(to_lower(word.text), word.position,
                  {make_name("name"), text_literal(take_string(tokens, "a pattern"))});
    listing.require(is_negated ? make_call("not", word.position, {fits}) : std::move(fits));
  } else if (is_negated) {
    tokens.fail_expecting("'LIKE'");
  }
  if (tokens.accept("WHERE")) listing.require(parse_expression(tokens));
  if (tokens.accept("LIMIT")) listing.select.limit.count = parse_expression(tokens);
  return std::move(listing.select);
}

}  // namespace tallystick::sql
