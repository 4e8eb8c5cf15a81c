#pragma once

#include "formats/format.h"
#include "io/held_data.h"
#include "plan/binder.h"

namespace tallystick {

// An INSERT writes all of its rows, or none. `input` is empty if the session has none.

void insert_into_file(const sql::Insert& insert, BindContext& context, const Input& input);
void insert_into_table(const sql::Insert& insert, BindContext& context, const Input& input);

/// The rows of an INSERT. VALUES and data are read as having the `structure`, if there is one.
[[nodiscard]] BoundSelect bind_rows(const sql::Insert& insert,
                                    const std::optional<Schema>& structure, BindContext& context,
                                    const Input& input);

/// Adds the rows of `query` to a table, whose columns `given` they have. The others get their
/// defaults, and so does a NULL that only `given` allows.
void add_rows(Query query, const Schema& given, Table& table, BindContext& context);

/// The value of each column of `table`, where the columns `given` are the
/// columns from 0 on. Throws if a default is not valid.
[[nodiscard]] std::vector<ExpressionPtr> bind_row(const Table& table, const Schema& given,
                                                  BindContext& context);

}  // namespace tallystick
