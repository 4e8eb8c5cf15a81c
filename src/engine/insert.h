#pragma once

#include "formats/format.h"
#include "io/held_data.h"
#include "plan/binder.h"

namespace tallystick {

// An INSERT writes all of its rows, or none. `input` is empty if the session has none.

void insert_into_file(const sql::Insert& insert, BindContext& context, const Input& input);
void insert_into_table(const sql::Insert& insert, BindContext& context, const Input& input);

[[noreturn]] void fail_for_lack_of_rows();

/// The rows of an INSERT. VALUES and data are read as having the `structure`, if there is one.
[[nodiscard]] BoundSelect bind_rows(const sql::Insert& insert,
                                    const std::optional<Schema>& structure, BindContext& context,
                                    const Input& input);

}  // namespace tallystick
