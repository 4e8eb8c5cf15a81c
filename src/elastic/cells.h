#pragma once

#include <simdjson.h>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include "base/buffer.h"
#include "elastic/shapes.h"

namespace tallystick::elastic {

/// One value of a document, for the column of its field.
struct Cell {
  /// A string holds as long as the document or `room` do. An unsigned_long has its bits here.
  std::variant<std::int64_t, double, std::string_view> value;
  /// Nothing if the value does not tell how it was written.
  std::optional<Form> form;
};

/// Throws a Refusal if the field cannot have it. A field of whole numbers that `may_widen` gets a
/// double for a fraction.
[[nodiscard]] Cell to_cell(simdjson::dom::element given, const Property& property, bool may_widen,
                           Arena& room);

}  // namespace tallystick::elastic
