#pragma once

#include <span>
#include <string_view>

namespace tallystick::elastic {

/// One of Elasticsearch's MovingFunctions, of a window's values and some more numbers.
struct MovingFunction {
  std::string_view name;
  std::size_t parameters;
  double (*compute)(std::span<const double> values, std::span<const double> parameters);
};

/// Null if there is none.
[[nodiscard]] const MovingFunction* find_moving_function(std::string_view name);

}  // namespace tallystick::elastic
