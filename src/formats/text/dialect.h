#pragma once

#include <string>
#include <string_view>

namespace tallystick {

/// How a text file sets its fields apart.
struct Dialect {
  char delimiter = ',';  ///< The same as `line_end` if there is only one column.
  char line_end = '\n';
  bool has_quotes = true;
  bool has_escapes = false;
  /// As in CSV: spaces around a field do not count, and an empty one is NULL.
  bool is_trimmed = true;

  friend bool operator==(const Dialect&, const Dialect&) = default;
};

/// A field without its quotes, escapes and carriage return.
struct FieldText {
  std::string_view text;
  bool is_null = false;
  bool is_quoted = false;
  bool is_malformed = false;  ///< Text follows its closing quote.
};

/// The text lies in `raw`, or in `room` if it had to change.
[[nodiscard]] FieldText read_field(std::string_view raw, const Dialect& dialect, std::string& room);

/// Whether trimmed `text` marks a gap in a column that is not text: nothing, NULL, NA, N/A or #N/A.
[[nodiscard]] bool means_missing(std::string_view text);

}  // namespace tallystick
