#pragma once

#include "plan/binder.h"

namespace tallystick::kafka {

/// It asks no broker, so it also works while those are down.
void create_table(const sql::Create& create, BindContext& context);

/// Each is one commit, which holds for all servers. SEEK asks the brokers first.
void steer(const sql::Steer& steer, BindContext& context);

}  // namespace tallystick::kafka
