#pragma once

#include "server/configuration.h"

namespace tallystick {

/// Serves until SIGTERM or SIGINT. The process must have no other thread yet.
void run_server(const Configuration& configuration);

}  // namespace tallystick
