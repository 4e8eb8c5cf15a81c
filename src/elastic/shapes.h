#pragma once

#include <array>
#include <cstdint>
#include <string>
#include "column/vector.h"
#include "elastic/mapping.h"

namespace tallystick::elastic {

// The column `_source` holds a document's shape: its JSON, with a digit for each value that the
// next value of its field's column reproduces. Any other value stands there as a string: its own
// JSON after `=` if the column has a value for it, and else after `!`. Most documents share their
// shape, so it takes no room. This is stored, so the numbers must stay.

enum class Form : std::uint8_t {
  kPlain,  ///< A string, a boolean, an address or a whole number.
  kDouble,
  kFloat,
  kMilliseconds,  ///< 2024-01-31T12:00:00.000Z
  kSeconds,
  kLocalMilliseconds,  ///< Without the Z.
  kLocalSeconds,
  kDay,
  kOwnFormat,  ///< The first of the field's.
};

inline constexpr char kHasValue = '=';
inline constexpr char kHasNoValue = '!';

/// For a form from kMilliseconds on.
[[nodiscard]] const DateFormat& format_of(Form form, const Property& property);

/// Writes a value, as Spelling has them, in a form.
void write_in_form(const Value& value, Form form, const Property& property, std::string& out);

}  // namespace tallystick::elastic
