#pragma once

#include <string>

#include "column/column.h"
#include "column/encoding.h"
#include "formats/cursor.h"

namespace tallystick {

// Values as ClickHouse's Native and RowBinary formats have them. Nothing that is read is trusted.

/// Throws if a column of this type cannot be read or written.
void check_wire_type(const Field& field);

void put_count(std::uint64_t count, Bytes& out);
void put_string(std::string_view text, Bytes& out);
/// A row of a flat vector whose type has no parts. NULL is written as 0.
void put_plain(const DataType& type, const Vector& flat, std::size_t row, Bytes& out);

[[nodiscard]] std::uint64_t take_count(Cursor& in);
[[nodiscard]] std::string_view take_string(Cursor& in);
/// Appends it to `out`. With `is_null` it is not checked, and gives NULL.
void take_plain(const DataType& type, Cursor& in, Column& out, bool is_null = false);

/// Whether values are written as they lie in a vector, and any bytes are one.
[[nodiscard]] bool is_written_as_held(const DataType& type);

/// Throws, saying what is damaged, unless `holds`.
void require_intact(bool holds, const Cursor& in, std::string_view what);

}  // namespace tallystick
