#pragma once

#include <simdjson.h>
#include <map>
#include <optional>

#include "base/error.h"
#include "base/text.h"

namespace tallystick {

using JsonValue = simdjson::ondemand::value;
using JsonKind = simdjson::ondemand::json_type;

/// Python writes NaN and Infinity bare, so a word that JSON lacks is left to the parser of numbers.
[[nodiscard]] inline JsonKind kind_of(JsonValue& value) {
  const JsonKind kind = value.type();
  return kind == JsonKind::unknown ? JsonKind::number : kind;
}

/// Calls `visit` with the object that the padded `record` is.
template <typename Visit>
void parse_record(simdjson::ondemand::parser& parser, std::string_view record, Visit visit) {
  if (!record.starts_with('{'))
    fail(ErrorCode::kCannotParseInput, "A row must be a JSON object, but this is {}.",
         excerpt(record));
  try {
    simdjson::ondemand::document document =
        parser.iterate(record.data(), record.size(), record.size() + simdjson::SIMDJSON_PADDING);
    visit(document.get_object().value());
    if (!document.at_end()) throw simdjson::simdjson_error(simdjson::TRAILING_CONTENT);
  } catch (const simdjson::simdjson_error& error) {
    // Its later sentences are for programmers.
    const std::string_view reason = error.what();
    fail(ErrorCode::kCannotParseInput, "The row is not valid JSON, or is cut short ({}).",
         reason.substr(0, reason.find(". ")));
  }
}

/// Numbers the keys of objects. A key with no exact match takes one in another letter case.
class JsonKeys {
 public:
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  std::size_t add(std::string_view name) {
    exact_.emplace(name, names_.size());
    lower_.emplace(to_lower(name), names_.size());
    names_.emplace_back(name);
    return names_.size() - 1;
  }

  /// Keys mostly come in one order, so `likely` is tried first.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view key, std::size_t likely) const {
    if (likely < names_.size() && names_[likely] == key) return likely;
    if (const auto found = exact_.find(key); found != exact_.end()) return found->second;
    const auto found = lower_.find(to_lower(key));
    return found != lower_.end() ? std::optional(found->second) : std::nullopt;
  }

 private:
  std::vector<std::string> names_;
  std::map<std::string, std::size_t, std::less<>> exact_;
  std::map<std::string, std::size_t, std::less<>> lower_;
};

}  // namespace tallystick
