#pragma once

#include "formats/json/parsing.h"
#include "formats/text/evidence.h"

namespace tallystick {

/// How the values at one place in the rows are read.
struct JsonForm {
  /// Of a declared type.
  [[nodiscard]] static JsonForm of(const DataType& type, DateOrder dates);

  DataType type;
  Spelling spelling;
  std::vector<JsonForm> parts;
  bool is_open = false;  ///< No value was seen, so the type is a stopgap.
  std::string doubt;     ///< Why it is text, where it seems to be dates.
};

/// What has been seen at one place in the rows.
class JsonShape {
 public:
  void add(simdjson::ondemand::object object, std::size_t depth = 0);

  [[nodiscard]] JsonForm form(const Conventions& conventions) const;

 private:
  void add(JsonValue value, std::size_t depth);
  void add_number(std::string_view digits);

  unsigned kinds_ = 0;  ///< A bit for each JsonKind but null.
  bool fits_signed_ = true;
  bool fits_unsigned_ = true;
  bool fits_double_ = true;
  bool has_too_many_keys_ = false;
  Evidence texts_;
  std::vector<JsonShape> element_;  ///< One, or none.
  JsonKeys keys_;
  std::vector<JsonShape> members_;
  std::uint64_t objects_ = 0;
  std::uint64_t last_object_ = 0;  ///< Of the parent, that had this member.
};

}  // namespace tallystick
