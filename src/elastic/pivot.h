#pragma once

#include "elastic/summaries.h"

namespace tallystick::elastic {

/// What the configuration of a transform asks for.
struct Pivot {
  /// Throws for what is not supported.
  Pivot(const Json& configuration, const Call& request);

  Rows rows;
  Summary summary{rows};
  /// Of each field in turn.
  std::vector<std::pair<std::string, Spelling>> fields;
};

}  // namespace tallystick::elastic
