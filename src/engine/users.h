#pragma once

#include "plan/binder.h"
#include "sql/ast.h"

namespace tallystick {

void change_users(const sql::ChangeUser& change, BindContext& context);

}  // namespace tallystick
