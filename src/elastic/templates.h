#pragma once

#include "elastic/index_changes.h"

namespace tallystick::elastic {

/// What the templates give an index of this name. `stored` has "stream" if they make it a data
/// stream.
[[nodiscard]] Blueprint blueprint_for(const std::string& index, const BindContext& context);

}  // namespace tallystick::elastic
