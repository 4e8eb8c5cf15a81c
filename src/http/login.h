#pragma once

#include <string>
#include "engine/database.h"
#include "http/request.h"

namespace tallystick {

/// Throws if a browser has sent it for a page from elsewhere.
void refuse_other_origins(const Request& request);

/// The name of the request's user. Throws unless it has their password, as Basic, in the headers
/// X-ClickHouse-User and -Key, or in the parameters `user` and `password`.
[[nodiscard]] std::string log_in(const Request& request, Database& database);

}  // namespace tallystick
