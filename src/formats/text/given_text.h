#pragma once

#include <vector>

#include "formats/text/text_scan.h"

namespace tallystick {

/// What one process has found out about some text files, for another to read them by.
struct GivenText {
  /// Several may be put end to end, for unpack_text_table().
  void pack(Packer& out) const;

  std::vector<TextFile> files;
  std::vector<TextScanPlan::Wanted> columns;
  bool is_inferred = false;
};

}  // namespace tallystick
