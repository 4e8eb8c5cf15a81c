#pragma once

#include "elastic/json.h"

namespace tallystick::elastic {

/// What the parameter `filter_path` leaves of an answer. In a path, * stands for any text of one
/// name and ** for any names, and one after `-` is left out.
[[nodiscard]] Json filtered(Json answer, std::string_view paths);

}  // namespace tallystick::elastic
