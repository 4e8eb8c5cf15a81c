#pragma once

#include <cstddef>
#include <cstdint>

#include "base/buffer.h"
#include "formats/text/dialect.h"

namespace tallystick {

/// Appends the offset of each delimiter and line end in text[begin, end) that is not within
/// quotes, and returns how many are line ends. A record starts at `begin`, and the text is padded.
///
/// A quote opens a field only as its first character apart from blanks: in `5" nail` it is text.
std::size_t find_separators(const char* text, std::size_t begin, std::size_t end,
                            const Dialect& dialect, bool use_simd, Buffer<std::uint32_t>& out);

}  // namespace tallystick
