#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "column/time_zone.h"

namespace tallystick::elastic {

/// How dates are written: Elasticsearch's names of formats or Java's patterns, with || between
/// them. Times are milliseconds since 1970, and a zone that is null is UTC.
class DateFormat {
 public:
  /// Throws if it is not supported.
  explicit DateFormat(std::string_view text = "strict_date_optional_time||epoch_millis");

  /// With `rounds_up`, what is missing of the time of day is the last that it can be.
  [[nodiscard]] std::optional<std::int64_t> parse(std::string_view text, TimeZone* zone = nullptr,
                                                  bool rounds_up = false) const;
  /// For a number of JSON, which is a count since 1970 if any of the formats is.
  [[nodiscard]] std::optional<std::int64_t> parse_number(std::string_view text,
                                                         TimeZone* zone = nullptr,
                                                         bool rounds_up = false) const;
  /// In the first of the formats.
  [[nodiscard]] std::string print(std::int64_t time, TimeZone* zone = nullptr) const;

  [[nodiscard]] const std::string& text() const { return text_; }

  /// A letter of a pattern and its repeats, or else one character as it stands.
  struct Piece {
    char letter;
    int count;
  };

 private:
  struct Form {
    bool is_iso = false;    ///< It reads any start of a time of ISO 8601.
    std::int64_t unit = 0;  ///< Of a count since 1970.
    std::vector<Piece> pieces;
  };

  std::string text_;
  std::vector<Form> forms_;
};

}  // namespace tallystick::elastic
