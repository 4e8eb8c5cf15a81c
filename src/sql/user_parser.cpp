#include "sql/user_parser.h"
#include "sql/table_statements.h"

#include <algorithm>

namespace tallystick::sql {
namespace {

using enum ChangeUser::Kind;

std::vector<std::string> parse_names(TokenStream& tokens) {
  std::vector<std::string> names;
  do {
    const bool is_string =
        tokens.peek().kind == TokenKind::kString && tokens.peek().text.size() > 2;
    names.push_back(is_string ? tokens.take().unquoted() : tokens.take_name("a user's name"));
  } while (tokens.accept(","));
  return names;
}

ChangeUser parse_definition(TokenStream& tokens, ChangeUser::Kind kind) {
  ChangeUser change{kind};
  change.may_be_done = tokens.accept(kind == kCreate ? "IF NOT EXISTS" : "IF EXISTS");
  change.names = parse_names(tokens);
  accept_cluster(tokens);
  tokens.refuse({"RENAME TO", "HOST", "NOT IDENTIFIED", "DEFAULT", "SETTINGS"});
  if (kind == kDrop) return change;
  tokens.require("IDENTIFIED");
  // Whichever is named, the hash is a slow one.
  if (tokens.accept("WITH") &&
      std::ranges::none_of(std::array{"plaintext_password", "sha256_password",
                                      "double_sha1_password", "bcrypt_password"},
                           [&](const char* name) { return tokens.accept(name); }))
    tokens.fail_here(ErrorCode::kNotImplemented, "A user can only be IDENTIFIED BY a password.");
  tokens.require("BY");
  change.password = tokens.take_string("a password");
  if (change.password.empty()) fail(ErrorCode::kBadArguments, "A password cannot be empty.");
  tokens.refuse({"HOST", "DEFAULT", "SETTINGS", "VALID UNTIL"});
  return change;
}

ChangeUser parse_grant(TokenStream& tokens, ChangeUser::Kind kind) {
  ChangeUser change{kind};
  do {
    const auto* named = std::ranges::find_if(
        kPrivilegeNames, [&](const auto& one) { return tokens.accept(one.first); });
    if (named == kPrivilegeNames.end())
      tokens.fail_expecting("READ, WRITE, ADMIN, INSERT, CHANGE, FILE or FETCH");
    change.privileges |= named->second;
  } while (tokens.accept(","));
  tokens.require("ON");
  if (!tokens.accept("* . *")) {
    change.database = tokens.take_name("a database, or *.*");
    // In ClickHouse, a name by itself is a table.
    if (!tokens.accept(". *"))
      tokens.fail_here(ErrorCode::kNotImplemented,
                       "A grant is for a whole database, as in ON shop.*");
    if ((change.privileges & kOfNoDatabase) != 0 && change.privileges != kMayDoAll)
      tokens.fail_here(ErrorCode::kBadArguments,
                       "FILE and FETCH are of no one database, so write ON *.*");
  }
  tokens.require(kind == kGrant ? "TO" : "FROM");
  change.names = parse_names(tokens);
  tokens.refuse({"WITH GRANT OPTION"});
  return change;
}

}  // namespace

std::optional<ChangeUser> parse_user_change(TokenStream& tokens) {
  if (tokens.accept("CREATE USER")) return parse_definition(tokens, kCreate);
  if (tokens.accept("ALTER USER")) return parse_definition(tokens, kAlter);
  if (tokens.accept("DROP USER")) return parse_definition(tokens, kDrop);
  if (tokens.accept("GRANT")) return parse_grant(tokens, kGrant);
  if (tokens.accept("REVOKE")) return parse_grant(tokens, kRevoke);
  return std::nullopt;
}

}  // namespace tallystick::sql
