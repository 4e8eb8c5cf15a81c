#pragma once

#include <string>
#include <vector>

#include "column/time_zone.h"
#include "column/vector.h"

namespace tallystick {

enum class Notation : std::uint8_t {
  kPlain,  ///< No quotes or escapes, except within an array, tuple or map, which is as in SQL.
  kSql,
  kJson,
};

/// Writes values of one type as text. It belongs to one thread.
class ValuePrinter {
 public:
  ValuePrinter(DataType type, const Settings& settings, Notation notation = Notation::kPlain);

  /// The vector is flat.
  void append(const Vector& vector, std::size_t row, std::string& out);
  [[nodiscard]] std::string text(const Vector& vector, std::size_t row);

 private:
  void append_string(std::string_view bytes, std::string& out);
  void append_nested(std::string_view bytes, std::string& out);
  void append_time(std::int64_t ticks, std::string& out);

  DataType type_;
  Notation notation_;
  std::string_view quote_;  ///< Around a value that is no string.
  TimeZone zone_;
  std::vector<ValuePrinter> parts_;
};

}  // namespace tallystick
