#pragma once

#include "http/exchange.h"

namespace tallystick {

/// Answers if the path is one of the web console's, and returns whether it is.
bool serve_console(Exchange& exchange);

}  // namespace tallystick
