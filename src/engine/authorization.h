#pragma once

#include "plan/binder.h"
#include "sql/ast.h"

namespace tallystick {

/// Throws unless the statement's user, and the setting `readonly`, allow it. The tables that its
/// queries read are checked as they are bound, and files as they are opened.
void authorize(const sql::Statement& statement, const BindContext& context);

}  // namespace tallystick
