#pragma once

#include "elastic/index.h"

namespace tallystick::elastic {

/// What a row of the index must meet to match a query. One that is null matches all. See Matcher
/// for `wants_mapped`.
[[nodiscard]] Term condition_of(const Json& query, const Index& index, std::int64_t now,
                                bool wants_mapped = false);

}  // namespace tallystick::elastic
