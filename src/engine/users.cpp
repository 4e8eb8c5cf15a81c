#include "engine/users.h"

#include "base/text.h"
#include "engine/passwords.h"

namespace tallystick {
namespace {

using enum sql::ChangeUser::Kind;

void revoke(const sql::ChangeUser& change, User& user) {
  if (!change.database.empty() &&
      (user.privileges_on("") & change.privileges & ~kOfNoDatabase) != 0)
    fail(ErrorCode::kNotImplemented,
         "{} has that on all databases, and it cannot be revoked for one. Revoke it ON *.* first.",
         excerpt(user.name));
  for (auto& [database, held] : user.grants) {
    // An administrator could take back whatever was revoked.
    if (change.database.empty() || database == change.database)
      held &= ~(change.privileges | kMayAdminister);
    if (!database.empty() && held != kMayDoAll) held &= ~kOfNoDatabase;
  }
  std::erase_if(user.grants, [](const auto& grant) { return grant.second == 0; });
}

void change_user(const sql::ChangeUser& change, const User& given, Users& users) {
  const auto found = users.find(given.name);
  if ((found != users.end()) == (change.kind == kCreate)) {
    if (change.may_be_done) return;
    if (change.kind == kCreate)
      fail(ErrorCode::kUserExists, "The user {} exists already.", excerpt(given.name));
    fail(ErrorCode::kUnknownUser, "There is no user {}.", excerpt(given.name));
  }
  if (change.kind == kDrop && given.name == "default")
    fail(ErrorCode::kBadArguments,
         "The user 'default' cannot be dropped. Give it a password instead.");
  if (change.kind == kCreate) users[given.name] = given;
  if (change.kind == kAlter) found->second.password_hash = given.password_hash;
  if (change.kind == kDrop) users.erase(found);
  if (change.kind == kGrant) found->second.grants[change.database] |= change.privileges;
  if (change.kind == kRevoke) revoke(change, found->second);
}

}  // namespace

void change_users(const sql::ChangeUser& change, BindContext& context) {
  if (change.kind == kGrant && !change.database.empty() && change.database != "system" &&
      !context.tables.shared().databases.contains(change.database))
    context.query.monitor().warn(
        fmt::format("There is no database {} yet. The grant will hold for one of that name.",
                    excerpt(change.database)));
  std::vector<User> given;
  for (const std::string& name : change.names) {
    check_cancelled();
    given.push_back({name, change.password.empty() ? "" : hash_password(change.password)});
  }
  context.tables.shared_catalog().commit([&](Draft& draft) {
    Users users = *draft.users;
    for (const User& user : given) change_user(change, user, users);
    draft.users = std::make_shared<const Users>(std::move(users));
    return true;
  });
}

}  // namespace tallystick
