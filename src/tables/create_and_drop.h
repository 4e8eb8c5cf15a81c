#pragma once

#include "plan/binder.h"

namespace tallystick {

/// With the current database, if it names none.
[[nodiscard]] TableName in_database(const TableName& name, const BindContext& context);

/// Also of a view.
void create_table(const sql::Create& create, BindContext& context);
/// Also TRUNCATE.
void drop_table(const sql::Drop& drop, BindContext& context);
/// Views follow a table that is renamed, but stay with the name in an exchange.
void rename_tables(const sql::Rename& rename, BindContext& context);

void create_database(const sql::ChangeDatabase& change, BindContext& context);
void drop_database(const sql::ChangeDatabase& change, BindContext& context);

/// Throws if a table has this name.
void require_free(const Snapshot& snapshot, const TableName& name);

}  // namespace tallystick
