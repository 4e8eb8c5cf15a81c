#pragma once

#include <functional>
#include <string>
#include "elastic/json.h"
#include "plan/binder.h"

namespace tallystick::elastic {

// Templates, policies and transforms belong to no table. The catalog keeps each as a note named
// "elastic/KIND/NAME", whose text is JSON.

/// Those of one kind whose names match any of the patterns, by their names.
[[nodiscard]] Json find_notes(std::string_view kind, std::string_view patterns,
                              const BindContext& context);
/// Null removes it. Unless it `may_replace`, it returns false if there is one.
bool put_note(std::string_view kind, std::string_view name, const Json& value,
              const BindContext& context, bool may_replace = true);

}  // namespace tallystick::elastic
