#pragma once

#include <string>

namespace tallystick {

/// The file of the certificates to trust: `given`, or if that is empty the machine's.
[[nodiscard]] const char* authorities_or(const std::string& given);

}  // namespace tallystick
