#pragma once

#include <arrow/type_fwd.h>
#include <optional>

#include "column/column.h"

namespace tallystick {

/// The type that an Arrow field is read as, or nothing. As in ClickHouse, a missing list or map is
/// empty, and the fields of a missing struct are NULL.
[[nodiscard]] std::optional<DataType> type_of(const arrow::Field& field);

/// From its 16 bytes in the order in which they are written.
void push_uuid(const std::uint8_t* bytes, Column& out);

/// All values of a valid array, whose field gave `type`.
[[nodiscard]] Column to_column(const arrow::Array& array, const DataType& type);

}  // namespace tallystick
