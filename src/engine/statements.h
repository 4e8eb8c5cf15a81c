#pragma once

#include "base/activity.h"
#include "formats/format.h"
#include "io/held_data.h"
#include "plan/binder.h"

namespace tallystick {

/// One attempt at the context's statement.
void run_statement(BindContext& context, const Format& format, Output& output, const Input& input,
                   Activity& activity);

/// As system.query_log has it: "Select", "Insert" and so on.
[[nodiscard]] std::string_view kind_of(const sql::Statement& statement);

}  // namespace tallystick
