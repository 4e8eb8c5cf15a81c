#pragma once

#include <charconv>
#include <cstdint>
#include <string_view>

namespace tallystick {

/// Appends `text` with each %2F and the like as its byte. Any other % stays.
template <typename String>
void append_percent_decoded(std::string_view text, String& out) {
  while (!text.empty()) {
    std::uint8_t byte = 0;
    const bool is_escape =
        text.size() >= 3 && text[0] == '%' &&
        std::from_chars(text.begin() + 1, text.begin() + 3, byte, 16).ptr == text.begin() + 3;
    out += is_escape ? static_cast<char>(byte) : text[0];
    text.remove_prefix(is_escape ? 3 : 1);
  }
}

}  // namespace tallystick
