#pragma once

#include "formats/file_source.h"
#include "plan/binder.h"

namespace tallystick {

/// The source that a table's name or a table function's call stands for.
[[nodiscard]] std::shared_ptr<Source> bind_source(const sql::Expression& table,
                                                  BindContext& context);

/// The one row that a SELECT without FROM reads.
[[nodiscard]] std::shared_ptr<Source> make_one_row_source();

/// The arguments of file(path [, format [, structure]]).
[[nodiscard]] FileRequest bind_file_request(const sql::Expression& call, BindContext& context);

}  // namespace tallystick
