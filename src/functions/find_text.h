#pragma once

#include <string_view>

namespace tallystick {

/// As text.find(wanted, from), but in linear time. `text` must be padded.
[[nodiscard]] std::size_t find_text(std::string_view text, std::string_view wanted,
                                    std::size_t from = 0);

}  // namespace tallystick
