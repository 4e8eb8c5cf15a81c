#include "sql/change_parser.h"

#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include "base/settings.h"
#include "base/text.h"
#include "sql/definition_parser.h"
#include "sql/expression_parser.h"
#include "sql/query_parser.h"
#include "sql/table_statements.h"

namespace tallystick::sql {
namespace {

using Body = decltype(Statement::body);

ChangeDatabase database_change(TokenStream& tokens, ChangeDatabase::Kind kind,
                               std::string_view condition) {
  const bool may_be_done = tokens.accept(condition);
  ChangeDatabase change{kind, tokens.take_name("a database's name"), may_be_done};
  accept_cluster(tokens);
  if (!tokens.accept("ENGINE = Atomic") && !tokens.accept("ENGINE Atomic"))
    tokens.refuse({"ENGINE"});
  tokens.accept("SYNC");
  return change;
}

ChangeCluster cluster_change(TokenStream& tokens, ChangeCluster::Kind kind) {
  constexpr std::size_t kMostShards = 256;
  constexpr std::uint64_t kMostWeight = 1'000'000;
  const bool creates = kind == ChangeCluster::Kind::kCreate;
  ChangeCluster change{kind, tokens.accept(creates ? "IF NOT EXISTS" : "IF EXISTS"),
                       take_word(tokens, "a cluster's name")};
  if (kind == ChangeCluster::Kind::kDrop) return change;
  tokens.require("SHARDS");
  tokens.require("(");
  do {
    std::uint64_t weight = 0;
    if (!parse_count(tokens.peek().text, weight) || weight > kMostWeight)
      tokens.fail_expecting("a shard's weight, from 0 to a million");
    tokens.take();
    change.weights.push_back(static_cast<std::uint32_t>(weight));
  } while (tokens.accept(","));
  if (change.weights.size() > kMostShards || std::ranges::max(change.weights) == 0)
    tokens.fail_here(
        ErrorCode::kBadArguments,
        fmt::format("A cluster may have at most {} shards, and one must weigh more than 0.",
                    kMostShards));
  tokens.require(")");
  return change;
}

Body create(TokenStream& tokens, Statement& statement) {
  if (tokens.accept("CLUSTER")) return cluster_change(tokens, ChangeCluster::Kind::kCreate);
  if (tokens.accept("DATABASE"))
    return database_change(tokens, ChangeDatabase::Kind::kCreate, "IF NOT EXISTS");
  return parse_create(tokens, statement);
}

template <bool kOnlyRows>
Body drop(TokenStream& tokens, Statement&) {
  if (!kOnlyRows && tokens.accept("CLUSTER"))
    return cluster_change(tokens, ChangeCluster::Kind::kDrop);
  if (!kOnlyRows && tokens.accept("DATABASE"))
    return database_change(tokens, ChangeDatabase::Kind::kDrop, "IF EXISTS");
  tokens.refuse({"DATABASE", "FUNCTION", "DICTIONARY"});
  Drop drop{.only_temporary = tokens.accept("TEMPORARY"),
            .only_view = tokens.accept("VIEW"),
            .only_rows = kOnlyRows};
  if (!drop.only_view && !tokens.accept("TABLE") && !kOnlyRows)
    tokens.fail_expecting("'TABLE', 'VIEW' or 'DATABASE'");
  drop.if_exists = tokens.accept("IF EXISTS");
  drop.table = parse_table_name(tokens);
  if (!tokens.accept("SYNC")) tokens.accept("NO DELAY");
  return drop;
}

Body use(TokenStream& tokens, Statement&) {
  return ChangeDatabase{ChangeDatabase::Kind::kUse, tokens.take_name("a database's name")};
}

template <bool kExchanges>
Body rename(TokenStream& tokens, Statement&) {
  tokens.refuse({"DATABASE", "DICTIONARY"});
  tokens.require(kExchanges ? "TABLES" : "TABLE");
  Rename rename{{}, kExchanges};
  do {
    TableName from = parse_table_name(tokens);
    tokens.require(kExchanges ? "AND" : "TO");
    rename.pairs.emplace_back(std::move(from), parse_table_name(tokens));
  } while (tokens.accept(","));
  return rename;
}

/// After PARTITION.
Partition partition(TokenStream& tokens) {
  tokens.refuse({"ALL"});
  const bool is_id = tokens.accept("ID");
  return {parse_expression(tokens), is_id};
}

Body optimize(TokenStream& tokens, Statement&) {
  tokens.require("TABLE");
  Optimize optimize{parse_table_name(tokens)};
  if (tokens.accept("PARTITION")) optimize.partition = partition(tokens);
  tokens.accept("FINAL");
  tokens.refuse({"DEDUPLICATE", "CLEANUP"});
  return optimize;
}

Mutation mutation(TokenStream& tokens, bool updates) {
  Mutation mutation;
  for (bool has_more = updates; has_more; has_more = tokens.accept(",")) {
    std::string name = tokens.take_name("a column");
    tokens.require("=");
    mutation.assignments.emplace_back(std::move(name), parse_expression(tokens));
  }
  if (tokens.accept("IN PARTITION")) mutation.partition = partition(tokens);
  tokens.require("WHERE");
  mutation.where = parse_expression(tokens);
  return mutation;
}

template <bool kUpdates>
Body mutate(TokenStream& tokens, Statement&) {
  if (!kUpdates) tokens.require("FROM");
  TableName table = parse_table_name(tokens);
  if (kUpdates) tokens.require("SET");
  return Alter{std::move(table), mutation(tokens, kUpdates)};
}

Change column_change(TokenStream& tokens, Change::Kind kind) {
  using enum Change::Kind;
  Change change{kind, tokens.accept(kind == kAddColumn ? "IF NOT EXISTS" : "IF EXISTS")};
  if (kind == kAddColumn || kind == kModifyColumn) {
    if (tokens.peek_second().is("REMOVE"))
      tokens.fail_here(ErrorCode::kNotImplemented, "MODIFY COLUMN ... REMOVE is not supported.");
    change.column = parse_column_definition(tokens, kind == kModifyColumn);
    if (tokens.accept("FIRST")) change.other = "";
    if (tokens.accept("AFTER")) change.other = tokens.take_name("a column");
    return change;
  }
  change.column.name = tokens.take_name("a column");
  if (kind == kCommentColumn) change.column.comment = tokens.take_string("a comment");
  if (kind == kRenameColumn) {
    tokens.require("TO");
    change.other = tokens.take_name("its new name");
  }
  return change;
}

Change projection_change(TokenStream& tokens, Change::Kind kind) {
  const bool adds = kind == Change::Kind::kAddProjection;
  Change change{kind,
                tokens.accept(adds ? "IF NOT EXISTS" : "IF EXISTS"),
                {tokens.take_name("a projection's name")}};
  if (adds) change.other = parse_projection_query(tokens);
  return change;
}

Change change(TokenStream& tokens) {
  using enum Change::Kind;
  if (tokens.accept("ADD COLUMN")) return column_change(tokens, kAddColumn);
  if (tokens.accept("DROP COLUMN")) return column_change(tokens, kDropColumn);
  if (tokens.accept("RENAME COLUMN")) return column_change(tokens, kRenameColumn);
  if (tokens.accept("MODIFY COLUMN")) return column_change(tokens, kModifyColumn);
  if (tokens.accept("COMMENT COLUMN")) return column_change(tokens, kCommentColumn);
  if (tokens.accept("ADD PROJECTION")) return projection_change(tokens, kAddProjection);
  if (tokens.accept("DROP PROJECTION")) return projection_change(tokens, kDropProjection);
  if (tokens.accept("MATERIALIZE PROJECTION")) return projection_change(tokens, kFillProjection);
  if (tokens.accept("MODIFY TTL")) return {.kind = kTtl, .expiries = parse_expiries(tokens)};
  if (tokens.accept("REMOVE TTL")) return {kTtl};
  if (tokens.accept("MODIFY COMMENT"))
    return {.kind = kComment, .column = {.comment = tokens.take_string("a comment")}};
  tokens.fail_here(
      ErrorCode::kNotImplemented,
      "ALTER supports ADD, DROP, RENAME, MODIFY and COMMENT COLUMN; ADD, DROP and MATERIALIZE "
      "PROJECTION; MODIFY and "
      "REMOVE TTL; MODIFY COMMENT; and, each by itself, DELETE, UPDATE and DROP PARTITION.");
}

Body alter(TokenStream& tokens, Statement&) {
  if (tokens.accept("CLUSTER")) return cluster_change(tokens, ChangeCluster::Kind::kAlter);
  tokens.refuse({"DATABASE"});
  tokens.require("TABLE");
  Alter alter{parse_table_name(tokens)};
  if (const bool updates = tokens.accept("UPDATE"); updates || tokens.accept("DELETE")) {
    alter.action = mutation(tokens, updates);
  } else if (tokens.accept("DROP PARTITION")) {
    alter.action = partition(tokens);
  } else {
    do std::get<std::vector<Change>>(alter.action).push_back(change(tokens));
    while (tokens.accept(","));
  }
  return alter;
}

Body check(TokenStream& tokens, Statement&) {
  const bool is_view = tokens.accept("VIEW");
  if (!is_view) tokens.require("TABLE");
  Maintain check{is_view ? Maintain::Kind::kCheckView : Maintain::Kind::kCheckTable,
                 parse_table_name(tokens)};
  if (is_view && tokens.accept("SAMPLE")) check.sample = parse_expression(tokens);
  return check;
}

Steer seek(TokenStream& tokens) {
  using enum Steer::Kind;
  Steer seek{kToEarliest, parse_table_name(tokens)};
  if (tokens.accept("TOPIC")) seek.topic = tokens.take_string("a topic");
  if (tokens.accept("PARTITION")) seek.partition = parse_unaliased(tokens);
  tokens.require("TO");
  if (tokens.accept("LATEST")) {
    seek.kind = kToLatest;
  } else if (const bool is_time = tokens.accept("TIME"); is_time || tokens.accept("OFFSET")) {
    seek.kind = is_time ? kToTime : kToOffset;
    seek.place = parse_unaliased(tokens);
  } else if (!tokens.accept("EARLIEST")) {
    tokens.fail_expecting("'OFFSET', 'TIME', 'EARLIEST' or 'LATEST'");
  }
  return seek;
}

Body system(TokenStream& tokens, Statement&) {
  using enum Maintain::Kind;
  if (tokens.accept("REFRESH VIEW")) return Maintain{kRefreshView, parse_table_name(tokens)};
  const bool stops = tokens.accept("STOP MERGES");
  if (!stops && !tokens.accept("START MERGES")) {
    if (tokens.accept("SEEK")) return seek(tokens);
    if (tokens.accept("START")) return Steer{Steer::Kind::kStart, parse_table_name(tokens)};
    if (tokens.accept("STOP") || tokens.accept("PAUSE"))
      return Steer{Steer::Kind::kStop, parse_table_name(tokens)};
    tokens.fail_here(ErrorCode::kNotImplemented,
                     "SYSTEM supports only REFRESH VIEW, STOP MERGES and START MERGES, and STOP, "
                     "START and SEEK of a Kafka table.");
  }
  accept_cluster(tokens);
  const bool has_name =
      tokens.peek().kind == TokenKind::kWord || tokens.peek().kind == TokenKind::kQuotedName;
  return Maintain{stops ? kStopMerges : kStartMerges,
                  has_name ? parse_table_name(tokens) : TableName()};
}

Backup::Place backup_place(TokenStream& tokens) {
  tokens.refuse({"Disk"});
  if (tokens.accept("S3 (")) {
    std::vector<std::string> arguments = {tokens.take_string("a URL")};
    if (tokens.accept(",")) {
      arguments.push_back(tokens.take_string("an access key"));
      tokens.require(",");
      arguments.push_back(tokens.take_string("its secret"));
    }
    tokens.require(")");
    return {arguments[0], arguments};
  }
  tokens.require("File (");
  if (tokens.peek().text.size() == 2) tokens.fail_expecting("a folder's path");
  std::string path = tokens.take_string("a folder's path");
  tokens.require(")");
  return {path};
}

template <bool kRestores>
Body backup(TokenStream& tokens, Statement& statement) {
  Backup backup{kRestores};
  do {
    tokens.refuse({"ALL", "TEMPORARY"});
    const bool is_database = tokens.accept("DATABASE");
    if (!is_database && !tokens.accept("VIEW")) tokens.require("TABLE");
    const auto name = [&] {
      return is_database ? TableName{tokens.take_name("a database's name")}
                         : parse_table_name(tokens);
    };
    backup.items.push_back({name()});
    if (kRestores && tokens.accept("AS")) backup.items.back().new_name = name();
    tokens.refuse({"AS", "PARTITION", "PARTITIONS", "EXCEPT"});
  } while (tokens.accept(","));
  tokens.require(kRestores ? "FROM" : "TO");
  backup.place = backup_place(tokens);
  if (tokens.accept("SETTINGS base_backup =")) {
    backup.base = backup_place(tokens);
    if (tokens.accept(",")) parse_assignments(tokens, statement);
  }
  tokens.refuse({"ASYNC"});
  return backup;
}

struct Form {
  std::string_view word;
  Body (*parse)(TokenStream&, Statement&);
};

constexpr auto kForms = std::to_array<Form>({
    {"CREATE", create},
    {"DROP", drop<false>},
    {"TRUNCATE", drop<true>},
    {"USE", use},
    {"RENAME", rename<false>},
    {"EXCHANGE", rename<true>},
    {"OPTIMIZE", optimize},
    {"DELETE", mutate<false>},
    {"UPDATE", mutate<true>},
    {"ALTER", alter},
    {"CHECK", check},
    {"SYSTEM", system},
    {"BACKUP", backup<false>},
    {"RESTORE", backup<true>},
});

}  // namespace

bool parse_change(TokenStream& tokens, Statement& statement) {
  for (const auto& [word, parse] : kForms) {
    if (!tokens.accept(word)) continue;
    statement.body = parse(tokens, statement);
    return true;
  }
  return false;
}

}  // namespace tallystick::sql
