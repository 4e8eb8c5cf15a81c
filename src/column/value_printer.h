#pragma once

#include <string>

#include "base/settings.h"
#include "column/time_zone.h"
#include "column/vector.h"

namespace tallystick {

/// Writes values of one type as text, with no quotes or escapes. It belongs to one thread.
class ValuePrinter {
 public:
  ValuePrinter(DataType type, const Settings& settings);

  /// The vector is flat, and the row is not NULL.
  void append(const Vector& vector, std::size_t row, std::string& out);
  [[nodiscard]] std::string text(const Vector& vector, std::size_t row);

 private:
  void append_time(std::int64_t ticks, std::string& out);

  DataType type_;
  TimeZone zone_;
};

}  // namespace tallystick
