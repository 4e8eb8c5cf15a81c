#pragma once

#include <exception>
#include <string>
#include "base/error.h"

namespace tallystick {

/// An error as ClickHouse's clients expect it.
struct WireError {
  explicit WireError(const std::exception& thrown);

  /// What ends an answer that has begun. `tag` is that of its header.
  [[nodiscard]] std::string trailer(std::string_view tag) const;

  int code;
  int status;
  std::string
      text;  ///< "Code: 60. DB::Exception: ... (UNKNOWN_TABLE) (version ...)", and a line feed.
};

}  // namespace tallystick
