#pragma once

#include <functional>

#include "formats/format.h"

namespace tallystick {

/// Converts each column to its type in `to`, and says where a value does not fit.
[[nodiscard]] std::unique_ptr<Writer> with_conversion(const Schema& from, const Schema& to,
                                                      const Settings& settings,
                                                      std::unique_ptr<Writer> next);

/// For a format that other programs read: what `make` gives, with text in place of the types that
/// only ClickHouse has. `adapt` may change any other type that has no parts.
[[nodiscard]] std::unique_ptr<Writer> with_common_types(
    const WriterTarget& target,
    const std::function<std::unique_ptr<Writer>(const WriterTarget&)>& make,
    const std::function<DataType(const DataType&)>& adapt = std::identity());

}  // namespace tallystick
