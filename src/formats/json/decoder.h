#pragma once

#include "column/column.h"
#include "formats/json/shape.h"

namespace tallystick {

/// Reads the values at one place in the rows. It belongs to one thread.
class JsonDecoder {
 public:
  /// With `is_inferred`, a value of another kind or a new key is a TypeWidened.
  /// With `has_strings`, any value may be written as its text.
  JsonDecoder(const JsonForm& form, bool is_inferred, const Settings& settings, bool has_strings);

  /// Of a tuple's form: adds one value to each of `columns`, which are for its fields `wanted`.
  void add_row(simdjson::ondemand::object row, std::span<const std::size_t> wanted,
               bool minds_new_keys, std::span<Column> columns);

 private:
  void add(JsonValue value, Column& out);
  void add_missing(Column& out) const;
  void add_text(std::string_view text, Column& out);
  void add_nested(JsonValue value, JsonKind kind, Column& out);
  void add_elements(JsonValue value);
  [[noreturn]] void refuse(std::string_view what) const;

  const JsonForm& form_;
  bool is_inferred_;
  bool is_strict_;
  bool fills_gaps_;
  bool has_strings_;
  ValueParser parser_;
  std::vector<JsonDecoder> parts_;
  JsonKeys keys_;
  std::vector<std::string> written_keys_;  ///< As they usually stand after their opening quote.
  std::vector<std::size_t> all_parts_;
  std::vector<Column*> column_of_part_;
  std::vector<Column> rooms_;
  Bytes bytes_;
};

}  // namespace tallystick
