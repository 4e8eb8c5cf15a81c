#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/file_table.h"
#include "formats/text/dialect.h"

namespace tallystick {

enum class FirstRow : std::uint8_t { kHeader, kData, kUnclear };

/// How the table lies in one text file.
struct Layout {
  Dialect dialect;
  FirstRow first_row = FirstRow::kData;  ///< Below any titles.
  std::vector<std::string> first_fields;
  std::vector<std::string> type_names;  ///< In a format whose header has them.
  std::uint64_t start = 0;              ///< Of the first row.
  std::uint64_t after_header = 0;       ///< If that is a header.
};

/// Works the layout out from the first `sample_bytes`. Throws TextError.
[[nodiscard]] Layout detect_layout(const ReadableFile& file, const FileSet& set,
                                   std::size_t sample_bytes);

}  // namespace tallystick
