#pragma once

#include <string>
#include "cli/remote.h"
#include "cli/statements.h"

namespace tallystick {

/// `tallystick client`. An empty `database` is the server's usual one.
void run_client(const StatementOptions& options, const ServerAddress& address,
                const std::string& database);

}  // namespace tallystick
