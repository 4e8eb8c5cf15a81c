#pragma once

#include <memory>
#include <vector>

#include "exec/pipeline.h"

namespace tallystick {

/// The last columns of a batch are arrays of these types, equally long in each row. Gives a row for
/// each position, with the elements in their place. With `keeps_empty`, empty arrays give defaults.
[[nodiscard]] std::shared_ptr<Stage> make_unnest(std::vector<DataType> arrays, bool keeps_empty);

}  // namespace tallystick
