#pragma once

#include <functional>

#include "formats/text/block_reader.h"
#include "formats/text/evidence.h"

namespace tallystick {

struct TextScanPlan {
  struct Wanted {
    std::size_t column;
    std::string name;
    TypeGuess form;
  };

  const FileSet& set;
  std::span<const TextFile> files;
  std::span<const FileSplit> splits;
  std::vector<Wanted> columns;
  std::size_t given = 0;  ///< The others are only checked.
  /// Only where the types are inferred. Hears of a value that does not fit, from any thread, and
  /// returns the type that the column needs for it.
  std::function<TypeGuess(std::size_t column, const Witness& value)> widen;
};

[[nodiscard]] std::unique_ptr<Scan> make_text_scan(TextScanPlan plan);

}  // namespace tallystick
