#pragma once

#include <memory>
#include <vector>

#include "column/key_index.h"
#include "functions/expression.h"

namespace tallystick {

/// Whether the arguments after the first are a row of `set`, whose keys have these `types`. It is
/// NULL where the first is.
[[nodiscard]] std::shared_ptr<const Computation> make_set_lookup(
    const std::shared_ptr<const KeyIndex>& set, std::vector<DataType> types);

}  // namespace tallystick
