#pragma once

#include <string_view>

namespace tallystick {

/// The release of ClickHouse whose dialect this is. Clients switch features on it.
inline constexpr std::string_view kDialectVersion = "26.11.1.1";
inline constexpr std::string_view kOwnVersion = "0.1.0";

}  // namespace tallystick
