#pragma once

// Workers write parts straight into the table's folder. Only their records come back, and the
// coordinator commits them as it does its own.

#include <optional>
#include <string>
#include <string_view>

#include "tables/new_parts.h"

namespace tallystick {

/// As write_parts(). Nothing if the rows are few, or if workers cannot make them.
[[nodiscard]] std::optional<Parts> have_workers_write(const NewRows& rows,
                                                      const DefinitionPtr& table,
                                                      BindContext& context);
/// The worker's side, for Work::table. The shared catalog of `context` must have the folder.
[[nodiscard]] std::string write_for_coordinator(Query query, std::string_view table,
                                                BindContext& context);

}  // namespace tallystick
