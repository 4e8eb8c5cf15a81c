#pragma once

#include "column/column.h"
#include "formats/json/shape.h"
#include "formats/json/usual_row.h"

namespace tallystick {

/// Reads the values at one place in the rows. It belongs to one thread.
class JsonDecoder {
 public:
  /// With `is_inferred`, a value of another kind or a new key is a TypeWidened.
  /// With `has_strings`, any value may be written as its text.
  JsonDecoder(const JsonForm& form, bool is_inferred, const Settings& settings, bool has_strings);

  /// Of a tuple's form: adds one value to each of `columns`, which are for its fields `wanted`.
  /// `record` is one object, and padded.
  void add_record(std::string_view record, std::span<const std::size_t> wanted, bool minds_new_keys,
                  std::span<Column> columns);

 private:
  void add_row(simdjson::ondemand::object row, std::span<const std::size_t> wanted,
               bool minds_new_keys, std::span<Column> columns);
  /// Whether add_usual() does what add() would.
  [[nodiscard]] bool is_usual(JsonKind kind) const;
  void add_usual(const UsualRow::Field& field, Column& out);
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
  bool tries_usual_rows_;
  /// Of the values that need no care. Null for none.
  JsonKind usual_kind_;
  ValueParser parser_;
  std::vector<JsonDecoder> parts_;
  JsonKeys keys_;
  std::vector<std::string> written_keys_;  ///< As they usually stand after their opening quote.
  std::vector<std::size_t> all_parts_;
  std::vector<Column*> column_of_part_;
  std::vector<Column> rooms_;
  Bytes bytes_;
  std::string last_text_;
  std::uint32_t last_time_ = 0;
  std::unique_ptr<UsualRow> usual_row_;
  std::unique_ptr<simdjson::ondemand::parser> record_parser_;
};

}  // namespace tallystick
