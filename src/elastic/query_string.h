#pragma once

#include "elastic/matching.h"

namespace tallystick::elastic {

/// Of the query `query_string`, in Lucene's syntax.
[[nodiscard]] Term query_string_condition(Options& options, Matcher& matcher);

}  // namespace tallystick::elastic
