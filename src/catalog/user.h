#pragma once

#include <map>
#include <memory>
#include <string>
#include "sql/privileges.h"

namespace tallystick {

struct User {
  [[nodiscard]] Privileges privileges_on(const std::string& database) const;
  /// An empty `database` stands for all.
  [[nodiscard]] bool may(Privileges wanted, const std::string& database = "") const {
    return (privileges_on(database) & wanted) == wanted;
  }
  /// Throws an error that says which grant is missing.
  void require(Privileges wanted, const std::string& database = "") const;

  std::string name;
  std::string password_hash;                 ///< Empty if there is no password.
  std::map<std::string, Privileges> grants;  ///< By database, and under "" those on all.
};

using Users = std::map<std::string, User>;

/// Those of a new catalog: `default`, who has no password and may do all.
[[nodiscard]] std::shared_ptr<const Users> first_users();

/// "GRANT READ, INSERT ON shop.* TO ada"
[[nodiscard]] std::string grant_text(Privileges privileges, const std::string& database,
                                     const std::string& user);

}  // namespace tallystick
