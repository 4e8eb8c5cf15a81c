#pragma once

#include <memory>

#include "catalog/location.h"
#include "plan/workers.h"

namespace tallystick {

/// Those of the location's Ray cluster. It starts to connect now, and does so again after a loss.
/// Only a statement that needs them hears if that fails.
[[nodiscard]] std::unique_ptr<Workers> make_ray_workers(const Location& location,
                                                        const std::string& parts_folder);

}  // namespace tallystick
