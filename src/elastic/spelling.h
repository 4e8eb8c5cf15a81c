#pragma once

#include <compare>
#include <optional>
#include <string>
#include "column/vector.h"
#include "elastic/mapping.h"
#include "elastic/terms.h"

namespace tallystick::elastic {

/// A value of a flat vector, with any integer that fits as std::int64_t, and no -0.
[[nodiscard]] Value value_at(const Vector& flat, std::size_t row);
/// Of two such values of one kind. NULL comes first.
[[nodiscard]] std::strong_ordering compare(const Value& left, const Value& right);
/// NaN unless it is a number.
[[nodiscard]] double to_double(const Value& value);

/// How the values of a field stand in requests and answers. A date is its milliseconds, a boolean 0
/// or 1, and an address its 16 bytes.
class Spelling {
 public:
  explicit Spelling(Kind own_kind = Kind::kDouble) : kind(own_kind) {}
  explicit Spelling(const Property& property) : kind(property.kind), format_(property.format) {}

  /// Takes `format`, and `time_zone` if that is wanted.
  void read_options(Options& options, bool takes_zone = false);
  [[nodiscard]] bool has_own_format() const { return has_own_format_; }
  [[nodiscard]] const std::string& zone() const { return zone_name_; }

  /// Throws if it is no such value. A whole number may come back as a double with a fraction.
  [[nodiscard]] Value read(const Json& json, std::int64_t now, bool rounds_up = false) const;
  /// Whether it is written as a number, with a text beside that.
  [[nodiscard]] bool has_text() const { return kind == Kind::kDate || kind == Kind::kBoolean; }
  [[nodiscard]] std::string text(const Value& value) const;
  /// As JSON.
  void write(const Value& value, std::string& out) const;
  /// The same, but a date as a string and a boolean as one.
  void write_readable(const Value& value, std::string& out) const;
  [[nodiscard]] Term term(const Value& value) const;

  Kind kind;

 private:
  [[nodiscard]] const DateFormat& format() const;

  std::optional<DateFormat> format_;
  bool has_own_format_ = false;
  std::string zone_name_ = "UTC";
  mutable std::optional<TimeZone> zone_;
};

/// Of IPv4 or IPv6. Nothing if it is neither.
[[nodiscard]] std::optional<std::string> parse_address(std::string_view text);
/// The first and the last address of "10.0.0.0/8".
[[nodiscard]] std::pair<std::string, std::string> parse_block(const std::string& text);

}  // namespace tallystick::elastic
