#pragma once

#include "plan/binder.h"

namespace tallystick {

struct SystemTable {
  using Rows = std::vector<std::vector<Value>>;

  std::string_view name;
  std::string_view structure;
  Rows (*rows)(const BindContext&);  ///< Null for the numbers.
};

[[nodiscard]] std::span<const SystemTable> system_tables();

/// Those of them that show the catalog.
[[nodiscard]] std::span<const SystemTable> catalog_tables();
/// Those that show statements and metrics.
[[nodiscard]] std::span<const SystemTable> activity_tables();

/// Throws if there is none of this name.
[[nodiscard]] std::unique_ptr<Source> make_system_table(const std::string& name,
                                                        const BindContext& context);

}  // namespace tallystick
