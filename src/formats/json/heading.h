#pragma once

#include <string>
#include <vector>

#include "formats/file_table.h"

namespace tallystick {

/// How the rows lie in one JSON file.
struct JsonHeading {
  std::uint64_t first_row = 0;     ///< Its offset.
  bool has_lines = true;           ///< One row on each.
  bool has_arrays = false;         ///< As its rows.
  bool is_document = false;        ///< The rows end with the array that they stand in.
  std::vector<std::string> names;  ///< Of the values in a row that is an array.
  std::vector<std::string> type_names;
};

[[nodiscard]] JsonHeading read_heading(const ReadableFile& file, const FileSet& set);

/// A row that is an array, written in `room` as the object with these keys.
[[nodiscard]] std::string_view as_object(std::string_view row, std::span<const std::string> names,
                                         Buffer<char>& room);

[[nodiscard]] std::size_t end_of_row(std::string_view text);

}  // namespace tallystick
