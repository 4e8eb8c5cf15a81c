#pragma once

#include "plan/binder.h"

namespace tallystick {

void create_table(const sql::Create& create, BindContext& context);
void drop_table(const sql::Drop& drop, Catalog& catalog);

}  // namespace tallystick
