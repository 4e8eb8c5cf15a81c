#pragma once

#include <string>
#include <utility>
#include <vector>
#include "base/override.h"
#include "plan/binder.h"

namespace tallystick {

/// While it lives, names are bound as they were when a table or a materialized view was made, with
/// its database and time zone. A plain view has only its database.
class StoredScope {
 public:
  StoredScope(const Definition& owner, BindContext& context);

 private:
  Override<const Settings*> settings_;
  Override<const Parameters*> parameters_;
  Override<const Definitions*> definitions_;
  Override<const User*> user_;
  Override<std::span<const ExternalTable>> external_tables_;
  Override<bool> hides_temporary_;
};

/// The zone that times without one have under these settings.
[[nodiscard]] std::string zone_of(const Settings& settings);

/// A SELECT, which lasts as long as the context.
[[nodiscard]] const sql::Statement& parse_stored(const std::string& text, BindContext& context);

/// With `read` in place of its first table, or as its table if it has none.
[[nodiscard]] BoundSelect bind_over(const sql::Select& select, const TableRead& read,
                                    BindContext& context);
/// The same within a StoredScope. `read` may have no table, and then nothing is replaced.
[[nodiscard]] BoundSelect bind_stored_query(const Definition& owner, const std::string& text,
                                            const TableRead& read, BindContext& context);

using NamedValues = std::vector<std::pair<std::string, ExpressionPtr>>;

/// One value of a row of `owner`, within a StoredScope.
[[nodiscard]] ExpressionPtr bind_stored_value(const Definition& owner, const std::string& text,
                                              const NamedValues& row, BindContext& context);
/// The same, where each column is its position in the table.
[[nodiscard]] ExpressionPtr bind_stored_value(const Definition& owner, const std::string& text,
                                              BindContext& context);

}  // namespace tallystick
