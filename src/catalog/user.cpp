#include "catalog/user.h"

#include <fmt/ranges.h>
#include <vector>
#include "base/error.h"
#include "base/text.h"

namespace tallystick {

Privileges User::privileges_on(const std::string& database) const {
  Privileges held = 0;
  for (const std::string& place : {std::string(), database}) {
    if (const auto found = grants.find(place); found != grants.end()) held |= found->second;
  }
  return held;
}

void User::require(Privileges wanted, const std::string& database) const {
  if (may(wanted, database)) return;
  const Privileges missing = wanted & ~privileges_on(database);
  fail(
      ErrorCode::kAccessDenied, "Not enough privileges. This needs {}.",
      printable(grant_text((missing & kMayAdminister) != 0 ? kMayDoAll : missing, database, name)));
}

std::shared_ptr<const Users> first_users() {
  static const auto kUsers =
      std::make_shared<const Users>(Users{{"default", {"default", "", {{"", kMayDoAll}}}}});
  return kUsers;
}

std::string grant_text(Privileges privileges, const std::string& database,
                       const std::string& user) {
  std::vector<std::string_view> names;
  for (const auto& [name, bits] : kPrivilegeNames) {
    if ((privileges & bits) != bits) continue;
    names.push_back(name);
    privileges &= ~bits;
  }
  return fmt::format("GRANT {} ON {}.* TO {}", fmt::join(names, ", "),
                     database.empty() ? "*" : as_name(database), as_name(user));
}

}  // namespace tallystick
