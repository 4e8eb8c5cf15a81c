#pragma once

#include <memory>
#include "formats/source.h"
#include "io/file_system.h"
#include "plan/binder.h"

namespace tallystick {

/// The rows of INSERT ... VALUES from a file that has only those, in any number. They are parsed
/// and computed some at a time, so they mean what they would in a short statement.
[[nodiscard]] std::unique_ptr<Source> make_long_values(std::unique_ptr<ReadableFile> text,
                                                       const Schema& schema, BindContext& context);

}  // namespace tallystick
