#pragma once

#include "elastic/handlers.h"

namespace tallystick::elastic {

struct Route {
  // Spaces stand between the members of each list.
  std::string_view methods;  ///< GET stands for HEAD too.
  std::string_view paths;
  Handler* handler;
  std::string_view kind;  ///< In the log of queries.
  std::string_view parameters = {};
};

/// Fills `parts` with what stands for each {name}, and "form" with the route's own path.
/// Handlers go by that, since a client may double a slash or escape a letter. Throws if there is no
/// route, or it does not know a parameter of the request.
[[nodiscard]] const Route& find_route(const Request& request, Json& parts);

}  // namespace tallystick::elastic
