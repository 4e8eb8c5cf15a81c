#pragma once

#include <functional>
#include <memory>

#include "io/file_system.h"

namespace tallystick {

// Data that is not in a file, as what any path opens.

/// Overwrites the start of its argument, and returns how many bytes it gave: 0 at the end.
using Input = std::function<std::size_t(std::span<char>)>;

/// Fills `out`, unless the input ends first.
[[nodiscard]] std::string_view fill_from(const Input& input, std::span<char> out);
/// `file` must outlive the result.
[[nodiscard]] Input input_from(const ReadableFile& file);
/// `start` must outlive the result.
[[nodiscard]] Input input_after(std::string_view start, Input rest);

[[nodiscard]] std::unique_ptr<ReadableFiles> hold_text(std::string text);
/// Reads it to its end, into a temporary file in `folder` unless it is short.
[[nodiscard]] std::unique_ptr<ReadableFiles> hold_input(const Input& input,
                                                        const std::string& folder);

}  // namespace tallystick
