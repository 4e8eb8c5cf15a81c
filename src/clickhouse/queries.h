#pragma once

#include "clickhouse/sessions.h"
#include "http/exchange.h"

namespace tallystick {

/// Runs the statement of a request as ClickHouse's HTTP interface does, and answers it, also if it
/// fails. `user` has logged in.
void answer_query(Exchange& exchange, const std::string& user, Sessions& sessions);

/// For an error before any statement.
void answer_error(Exchange& exchange, const std::exception& thrown);

}  // namespace tallystick
