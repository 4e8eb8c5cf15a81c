#pragma once

#include "tables/reserved_table.h"

namespace tallystick {

/// Throws unless the rules of TTL suit the table, which has no rows.
void check_expiries(const TablePtr& table, BindContext& context);

[[nodiscard]] bool has_expired_rows(const TablePtr& table, BindContext& context);

/// Deletes or groups the rows whose time is past.
void expire_rows(ReservedTable& reserved);

}  // namespace tallystick
