#include "sql/definition_parser.h"

#include <fmt/ranges.h>
#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include "base/override.h"
#include "base/text.h"
#include "sql/expression_parser.h"
#include "sql/query_parser.h"
#include "sql/table_statements.h"

namespace tallystick::sql {
namespace {

/// An expression over one row, as it is written.
std::string take_expression(TokenStream& tokens) {
  const Position start = tokens.peek().position;
  const Override no_subqueries(tokens.shared.parse_query, nullptr);
  const Expression expression = parse_unaliased(tokens);
  const bool is_name = expression.kind == Expression::Kind::kName && expression.qualifier.empty();
  return is_name ? as_name(expression.name) : std::string(tokens.text_since(start));
}

/// Whether the bracket that comes next encloses all of an expression, unlike that of (a + b) * 2.
bool sees_list(const TokenStream& tokens) {
  if (!tokens.sees("(")) return false;
  TokenStream ahead = tokens;
  int depth = 0;
  do {
    const Token token = ahead.take();
    depth += (token.is("(") ? 1 : 0) - (token.is(")") ? 1 : 0);
  } while (depth > 0 && ahead.peek().kind != TokenKind::kEnd);
  const Token& next = ahead.peek();
  return next.kind != TokenKind::kSymbol || next.is(";") || next.is(")") || next.is(",");
}

std::vector<std::string> take_key(TokenStream& tokens) {
  std::vector<std::string> keys;
  const bool is_list = tokens.accept("tuple (") || (sees_list(tokens) && tokens.accept("("));
  if (is_list && tokens.accept(")")) return keys;
  do {
    keys.push_back(take_expression(tokens));
    tokens.accept("ASC");
    tokens.refuse({"DESC"});
  } while (is_list && tokens.accept(","));
  if (is_list) tokens.require(")");
  return keys;
}

std::vector<std::string> take_codecs(TokenStream& tokens) {
  // Those after the first four are hints, since a page's encoding is chosen from its values.
  constexpr auto kKnown =
      std::to_array<std::string_view>({"NONE", "LZ4", "LZ4HC", "ZSTD", "Default", "Delta",
                                       "DoubleDelta", "Gorilla", "FPC", "T64", "GCD"});
  std::vector<std::string> codecs;
  do {
    const auto* known =
        std::ranges::find_if(kKnown, [&](std::string_view name) { return tokens.peek().is(name); });
    if (known == kKnown.end())
      tokens.fail_here(ErrorCode::kNotImplemented,
                       fmt::format("The codec {} is not supported. There are {}.",
                                   excerpt(tokens.peek().text), fmt::join(kKnown, ", ")));
    tokens.take();
    codecs.emplace_back(*known);
    if (tokens.accept("( )") || !tokens.accept("(")) continue;
    if (tokens.peek().kind != TokenKind::kNumber || tokens.peek().text.size() > 2)
      tokens.fail_expecting("a small number");
    codecs.back() += fmt::format("({})", tokens.take().text);
    tokens.require(")");
  } while (tokens.accept(","));
  tokens.require(")");
  return codecs;
}

/// These tune ClickHouse's storage, and cannot change a result.
constexpr auto kIgnoredTableSettings = std::to_array<std::string_view>({
    "allow_nullable_key",
    "allow_suspicious_indices",
    "deduplicate_merge_projection_mode",
    "enable_mixed_granularity_parts",
    "fsync_after_insert",
    "fsync_part_directory",
    "index_granularity",
    "index_granularity_bytes",
    "lightweight_mutation_projection_mode",
    "max_parts_in_total",
    "merge_with_ttl_timeout",
    "min_bytes_for_wide_part",
    "min_rows_for_wide_part",
    "non_replicated_deduplication_window",
    "old_parts_lifetime",
    "parts_to_delay_insert",
    "parts_to_throw_insert",
    "ttl_only_drop_parts",
});

class CreateParser {
 public:
  CreateParser(TokenStream& tokens, Statement& statement)
      : tokens_(tokens), statement_(statement) {}

  Create parse() {
    create_.replaces = tokens_.accept("OR REPLACE");
    create_.is_temporary = tokens_.accept("TEMPORARY");
    tokens_.refuse({"FUNCTION", "DICTIONARY", "USER", "INDEX"});
    create_.is_materialized = tokens_.accept("MATERIALIZED VIEW");
    const bool is_view = create_.is_materialized || tokens_.accept("VIEW");
    if (!is_view) tokens_.require("TABLE");
    create_.if_not_exists = tokens_.accept("IF NOT EXISTS");
    create_.table = parse_table_name(tokens_);
    is_view ? view() : table();
    settle_keys();
    return std::move(create_);
  }

 private:
  void view() {
    definition_.engine = create_.is_materialized ? Engine::kMergeTree : Engine::kView;
    if (create_.is_materialized) {
      tokens_.refuse({"REFRESH"});
      if (tokens_.accept("TO")) {
        definition_.target = parse_table_name(tokens_);
        definition_.engine = Engine::kNone;
      }
      elements();
      if (definition_.engine != Engine::kNone) storage();
      create_.takes_rows = tokens_.accept("POPULATE");
    }
    tokens_.require("AS");
    const Position start = tokens_.peek().position;
    const std::size_t settings = statement_.settings.size();
    create_.select = parse_select(tokens_, statement_);
    definition_.query = tokens_.text_since(start);
    if (statement_.settings.size() > settings)
      tokens_.fail_here(ErrorCode::kNotImplemented, "SETTINGS in a view are not supported.");
  }

  void table() {
    if (create_.is_temporary) definition_.engine = Engine::kMemory;
    elements();
    storage();
    const bool is_empty = tokens_.accept("EMPTY");
    if (!tokens_.accept("AS")) {
      if (definition_.columns.empty() && definition_.engine != Engine::kDistributed)
        tokens_.fail_expecting("columns in brackets, or 'AS'");
    } else if (tokens_.sees_query() || tokens_.sees("(") || !definition_.columns.empty()) {
      create_.select = parse_select(tokens_, statement_);
      create_.takes_rows = !is_empty;
    } else {
      create_.like = parse_table_name(tokens_);
      storage();
    }
  }

  void elements() {
    if (!tokens_.accept("(")) return;
    do element();
    while (tokens_.accept(",") && !tokens_.sees(")"));
    tokens_.require(")");
  }

  void element() {
    if (tokens_.accept("PRIMARY KEY")) {
      primary_key_ = take_key(tokens_);
    } else if (tokens_.sees("PROJECTION") && tokens_.peek_ahead(3).is("SELECT")) {
      tokens_.take();
      std::string name = tokens_.take_name("a projection's name");
      definition_.projections.push_back({std::move(name), parse_projection_query(tokens_)});
    } else if (!skips_index()) {
      if (tokens_.peek_ahead(2).is("CHECK") || tokens_.peek_ahead(2).is("ASSUME"))
        tokens_.refuse({"CONSTRAINT"});
      definition_.columns.push_back(parse_column_definition(tokens_));
      if (!tokens_.accept("PRIMARY KEY")) return;
      if (!primary_key_) primary_key_.emplace();
      primary_key_->push_back(as_name(definition_.columns.back().name));
    }
  }

  /// A skipping index only tunes ClickHouse. A column may be named `index` too, but has no TYPE.
  bool skips_index() {
    if (!tokens_.sees("INDEX")) return false;
    TokenStream ahead = tokens_;
    bool has_type = false;
    for (int depth = 0; ahead.peek().kind != TokenKind::kEnd &&
                        (depth > 0 || (!ahead.sees(",") && !ahead.sees(")")));) {
      const Token token = ahead.take();
      depth += (token.is("(") ? 1 : 0) - (token.is(")") ? 1 : 0);
      has_type =
          has_type || (depth == 0 && token.is("TYPE") && ahead.peek().kind == TokenKind::kWord);
    }
    if (has_type) tokens_ = ahead;
    return has_type;
  }

  /// cluster, database, table[, key]
  void distribution() {
    definition_.engine = Engine::kDistributed;
    create_.names_engine = true;
    definition_.cluster = take_word(tokens_, "a cluster's name");
    tokens_.require(",");
    if (!tokens_.accept("currentDatabase ( )"))
      definition_.local.database = take_word(tokens_, "a database");
    tokens_.require(",");
    definition_.local.name = take_word(tokens_, "a table's name");
    if (tokens_.accept(",")) definition_.sharding_key = take_expression(tokens_);
    tokens_.require(")");
  }

  /// [(brokers[, topics[, group[, format]]])]
  void kafka() {
    definition_.engine = Engine::kKafka;
    create_.names_engine = true;
    if (tokens_.accept("( )") || !tokens_.accept("(")) return;
    for (const char* name :
         {"kafka_broker_list", "kafka_topic_list", "kafka_group_name", "kafka_format"}) {
      definition_.settings[name] = take_word(tokens_, "a string");
      if (tokens_.accept(")")) return;
      tokens_.require(",");
    }
    tokens_.fail_here(ErrorCode::kWrongArgumentCount,
                      "Kafka() takes the brokers, the topics, the group and the format. Give the "
                      "rest in SETTINGS.");
  }

  void engine() {
    tokens_.accept("=");
    const bool is_lasting_table = !create_.is_materialized && !create_.is_temporary;
    if (is_lasting_table && tokens_.accept("Distributed (")) return distribution();
    if (is_lasting_table && tokens_.accept("Kafka")) return kafka();
    std::string_view name = tokens_.peek().text;
    // All servers share the catalog and the parts, so there is nothing more to replicate.
    for (const std::string_view prefix : {"Replicated", "Shared"}) {
      if (name.starts_with(prefix) && name.ends_with("MergeTree"))
        name.remove_prefix(prefix.size());
    }
    const auto engines = std::span(kEngineNames).first(static_cast<int>(Engine::kView));
    const auto found = std::ranges::find_if(
        engines, [&](std::string_view known) { return equal_ignoring_case(known, name); });
    if (found == engines.end())
      tokens_.fail_here(ErrorCode::kUnknownEngine,
                        fmt::format("The engine {} is not supported. There are {}, and for a "
                                    "lasting table Distributed(...) and Kafka.",
                                    excerpt(tokens_.peek().text), fmt::join(engines, ", ")));
    const bool is_replicated = name != tokens_.take().text;
    definition_.engine = static_cast<Engine>(found - engines.begin());
    create_.names_engine = true;
    if (tokens_.accept("( )") || !tokens_.accept("(")) return;
    do {
      if (is_replicated && tokens_.peek().kind == TokenKind::kString) {
        tokens_.take();
        continue;
      }
      const bool is_list = tokens_.accept("(");
      do definition_.engine_columns.push_back(tokens_.take_name("a column"));
      while (is_list && tokens_.accept(","));
      if (is_list) tokens_.require(")");
    } while (tokens_.accept(","));
    tokens_.require(")");
  }

  void settings() {
    Statement own;
    parse_assignments(tokens_, own);
    for (Assignment& setting : own.settings) {
      if (definition_.engine == Engine::kKafka) {
        definition_.settings[setting.name] = setting.value;
      } else if (std::ranges::count(kIgnoredTableSettings, setting.name) == 0) {
        statement_.settings.push_back(std::move(setting));
      }
    }
  }

  void storage() {
    if (tokens_.accept("ENGINE")) engine();
    for (;;) {
      tokens_.refuse({"SAMPLE BY"});
      if (tokens_.accept("ORDER BY")) {
        definition_.order_by = take_key(tokens_);
        has_order_ = true;
      } else if (tokens_.accept("PARTITION BY")) {
        definition_.partition_by = tokens_.accept("tuple ( )") ? "" : take_expression(tokens_);
      } else if (tokens_.accept("PRIMARY KEY")) {
        primary_key_ = take_key(tokens_);
      } else if (tokens_.accept("TTL")) {
        definition_.expiries = parse_expiries(tokens_);
      } else if (tokens_.accept("SETTINGS")) {
        settings();
      } else if (tokens_.accept("COMMENT")) {
        definition_.comment = tokens_.take_string("a comment");
      } else {
        return;
      }
    }
  }

  void settle_keys() {
    if (!has_order_ && !primary_key_ && definition_.engine > Engine::kMergeTree &&
        definition_.engine <= Engine::kCollapsing && !create_.like)
      tokens_.fail_here(ErrorCode::kWrongArgumentCount,
                        "This engine needs ORDER BY, which says what rows it merges.");
    if (!primary_key_) return;
    if (!has_order_) definition_.order_by = *primary_key_;
    const auto is_same = [](const std::string& left, const std::string& right) {
      return normal_text(left) == normal_text(right);
    };
    if (std::ranges::mismatch(*primary_key_, definition_.order_by, is_same).in1 !=
        primary_key_->end())
      fail(ErrorCode::kBadArguments, "PRIMARY KEY must be the start of ORDER BY.");
    definition_.primary_keys = primary_key_->size();
  }

  TokenStream& tokens_;
  Statement& statement_;
  Create create_;
  Definition& definition_ = create_.definition;
  bool has_order_ = false;
  std::optional<std::vector<std::string>> primary_key_;
};

/// Whether a comma comes next, and then a name and `=`.
bool sees_assignment(const TokenStream& tokens) {
  return tokens.sees(",") && tokens.peek_ahead(2).is("=");
}

}  // namespace

Create parse_create(TokenStream& tokens, Statement& statement) {
  return CreateParser(tokens, statement).parse();
}

ColumnDefinition parse_column_definition(TokenStream& tokens, bool may_lack_type) {
  ColumnDefinition column{tokens.take_name("a column's name")};
  tokens.refuse({"ALIAS", "EPHEMERAL"});
  const bool lacks_type = tokens.sees("DEFAULT") || tokens.sees("MATERIALIZED") ||
                          (may_lack_type && (tokens.sees("COMMENT") || tokens.sees("CODEC") ||
                                             tokens.sees("AFTER") || tokens.sees("FIRST")));
  if (!lacks_type) column.type = DataType::parse(tokens.take_type());
  if (!tokens.accept("NOT NULL") && tokens.accept("NULL")) column.type.nullable = true;
  if (tokens.accept("MATERIALIZED")) column.kind = ColumnKind::kMaterialized;
  if (column.kind == ColumnKind::kMaterialized || tokens.accept("DEFAULT"))
    column.default_text = take_expression(tokens);
  for (int turn = 0; turn < 2; ++turn) {
    if (tokens.accept("COMMENT")) column.comment = tokens.take_string("a comment");
    if (tokens.accept("CODEC (")) column.codecs = take_codecs(tokens);
  }
  tokens.refuse({"ALIAS", "EPHEMERAL"});
  if (tokens.sees("TTL"))
    tokens.fail_here(ErrorCode::kNotImplemented,
                     "TTL is supported for a table, but not for one column.");
  return column;
}

std::vector<Expiry> parse_expiries(TokenStream& tokens) {
  std::vector<Expiry> expiries;
  do {
    const Position start = tokens.peek().position;
    Expiry& expiry = expiries.emplace_back();
    expiry.when = take_expression(tokens);
    tokens.refuse({"TO DISK", "TO VOLUME", "RECOMPRESS"});
    tokens.accept("DELETE");
    if (tokens.accept("WHERE")) expiry.where = take_expression(tokens);
    if (tokens.accept("GROUP BY")) {
      do expiry.group_by.push_back(take_expression(tokens));
      while (tokens.accept(","));
      for (bool has_more = tokens.accept("SET"); has_more;
           has_more = sees_assignment(tokens) && tokens.accept(",")) {
        std::string name = tokens.take_name("a column");
        tokens.require("=");
        expiry.assignments.emplace_back(std::move(name), take_expression(tokens));
      }
    }
    expiry.text = tokens.text_since(start);
  } while (tokens.accept(","));
  return expiries;
}

std::string parse_projection_query(TokenStream& tokens) {
  tokens.require("(");
  const Position start = tokens.peek().position;
  Statement own;
  if (parse_select(tokens, own).from || !own.settings.empty())
    tokens.fail_here(ErrorCode::kSyntaxError,
                     "A projection's query has neither FROM nor SETTINGS.");
  std::string text(tokens.text_since(start));
  tokens.require(")");
  return text;
}

}  // namespace tallystick::sql
