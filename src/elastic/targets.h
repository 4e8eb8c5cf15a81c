#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>
#include "elastic/index.h"
#include "plan/binder.h"

namespace tallystick::elastic {

/// An index that a request names.
struct Target {
  IndexPtr index;
  TablePtr table;
  /// Of the aliases that it is reached by, of which a row must pass one. Empty if there are none.
  std::vector<Json> filters;
};

/// Finds indices by their names. It keeps their parsed mappings. Any thread may use it.
class Targets {
 public:
  struct Leniency {
    bool ignores_missing = false;
    bool allows_none = true;
  };

  /// Takes names, aliases and patterns with commas between them. A pattern finds only what the user
  /// has a grant on, and one after `-` leaves out. They come sorted by name.
  [[nodiscard]] std::vector<Target> resolve(std::string_view names, const BindContext& context,
                                            Leniency leniency);
  [[nodiscard]] std::vector<Target> resolve(std::string_view names, const BindContext& context) {
    return resolve(names, context, {});
  }
  /// The one that a name or an alias writes to. Null if there is none.
  [[nodiscard]] IndexPtr for_writing(std::string_view name, const BindContext& context);
  [[nodiscard]] IndexPtr of(const DefinitionPtr& table);

 private:
  std::mutex mutex_;
  std::map<std::uint64_t, IndexPtr> known_;
};

[[noreturn]] void fail_for_missing(std::string_view index);

/// Throws unless the user may change this table in such a way.
void require_change(Privileges wanted, const TableName& table, const BindContext& context);

}  // namespace tallystick::elastic
