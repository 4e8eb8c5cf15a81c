#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/json/parsing.h"

namespace tallystick {

/// Takes apart the rows that most programs write, several times as fast as a whole parser: the same
/// keys in the same order, with numbers, nulls, and strings of ASCII that have no escape.
class UsualRow {
 public:
  struct Field {
    JsonKind kind = JsonKind::null;
    std::string_view text;        ///< Of a string, without its quotes.
    bool is_small_whole = false;  ///< A number of up to 16 digits, with no fraction.

    [[nodiscard]] std::int64_t small_whole() const;
  };

  explicit UsualRow(std::span<const std::string> keys);

  /// False for any other row, and for a while after several such. `record` is padded.
  [[nodiscard]] bool read(std::string_view record);
  [[nodiscard]] std::span<const Field> fields() const { return fields_; }

 private:
  [[nodiscard]] bool match(std::string_view record);

  std::vector<std::string> keys_;  ///< With their quotes and colon.
  std::vector<Field> fields_;
  int misses_ = 0;
};

}  // namespace tallystick
