#pragma once

#include <span>
#include <string_view>

#include "plan/expression_binder.h"

namespace tallystick {

/// The functions that need OVER.
struct WindowFunctionDefinition {
  std::string_view name;
  std::string_view alias;
  WindowFunction::Kind kind;
  std::size_t fewest_arguments;
  std::size_t most_arguments;
  std::string_view description;
};

[[nodiscard]] std::span<const WindowFunctionDefinition> window_functions();
/// In any letter case. Null if there is none.
[[nodiscard]] const WindowFunctionDefinition* find_window_function(std::string_view name);

/// A step with this one call. `select` has the named windows.
[[nodiscard]] WindowStep bind_window(const sql::Expression& call, const sql::Select& select,
                                     ExpressionBinder& binder, BindContext& context);

}  // namespace tallystick
