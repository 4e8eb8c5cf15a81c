#include "elastic/json.h"

#include <fmt/ranges.h>
#include <simdjson.h>
#include <simdutf.h>
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <unordered_set>
#include "base/text.h"
#include "column/number_text.h"

namespace tallystick::elastic {
namespace {

Json convert(simdjson::dom::element element, std::size_t levels_left) {
  using enum simdjson::dom::element_type;
  if (levels_left == 0) malformed("JSON may be nested at most {} deep.", kDeepestJson);
  Json json;
  if (element.type() == OBJECT) {
    const simdjson::dom::object object = element.get_object().value_unsafe();
    json = Json::object();
    json.get_ref<Json::object_t&>().reserve(object.size());
    std::unordered_set<std::string_view> keys;
    for (const auto [key, value] : object) {
      if (!keys.insert(key).second) malformed("Duplicate field {}.", marked(key));
      add_member(json, std::string(key), convert(value, levels_left - 1));
    }
  }
  if (element.type() == ARRAY) {
    const simdjson::dom::array array = element.get_array().value_unsafe();
    json = Json::array();
    for (const simdjson::dom::element item : array) json.push_back(convert(item, levels_left - 1));
  }
  if (element.type() == STRING) json = element.get_string().value_unsafe();
  if (element.type() == INT64) json = element.get_int64().value_unsafe();
  if (element.type() == UINT64) json = element.get_uint64().value_unsafe();
  if (element.type() == DOUBLE) json = element.get_double().value_unsafe();
  if (element.type() == BOOL) json = element.get_bool().value_unsafe();
  return json;
}

}  // namespace

Json parse_json(std::string_view text, std::size_t deepest) {
  if (trim(text).empty()) return Json::object();
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (const simdjson::error_code error = parser.parse(text.begin(), text.size()).get(root))
    malformed("This is not valid JSON: {}. {}", marked(text),
              error == simdjson::TAPE_ERROR
                  ? "A comma, colon or bracket is missing, or one is too many."
                  : simdjson::error_message(error));
  return convert(root, deepest);
}

std::string dump(const Json& json, bool is_pretty) {
  return json.dump(is_pretty ? 2 : -1, ' ', false, Json::error_handler_t::replace);
}

void write_text(std::string_view text, std::string& out) {
  // With no branch for each byte, since most texts are short and plain.
  static constexpr auto kNeedsCare = [] {
    std::array<std::uint8_t, 256> all{};
    for (std::size_t c = 0; c < all.size(); ++c)
      all[c] = c < ' ' || c > '~' || c == '"' || c == '\\' ? 1 : 0;
    return all;
  }();
  std::uint8_t needs_care = 0;
  for (const unsigned char c : text) needs_care |= kNeedsCare[c];
  if (needs_care == 0) {
    ((out += '"') += text) += '"';
  } else if (simdutf::validate_utf8(text.begin(), text.size())) {
    append_json(text, out);
  } else {
    out += dump(text);
  }
}

std::string as_json(std::string_view text) {
  std::string out;
  write_text(text, out);
  return out;
}

std::string java_text(double number) {
  if (!std::isfinite(number))
    return std::isnan(number) ? "NaN" : (number > 0 ? "Infinity" : "-Infinity");
  const bool is_plain = number == 0 || (std::abs(number) >= 1e-3 && std::abs(number) < 1e7);
  std::array<char, 40> room{};
  char* end = std::to_chars(room.begin(), room.end(), number,
                            is_plain ? std::chars_format::fixed : std::chars_format::scientific)
                  .ptr;
  char* exponent = std::find(room.data(), end, 'e');
  std::string text(room.data(), exponent);
  if (text.find('.') == std::string::npos) text += ".0";
  return is_plain ? text : text + 'E' + std::to_string(std::stoi(std::string(exponent + 1, end)));
}

void write_double(double number, std::string& out) {
  out += std::isnan(number) ? "null"
                            : (std::isinf(number) ? as_json(java_text(number)) : java_text(number));
}

std::string text_of(const Json& json) {
  if (json.is_string()) return json.get<std::string>();
  if (json.is_structured() || json.is_null())
    malformed("{} must be a string, a number or a boolean.", marked(dump(json)));
  return json.is_number_float() ? java_text(json.get<double>()) : dump(json);
}

double number_of(const Json& json) {
  if (json.is_number()) return json.get<double>();
  bool is_out_of_range = false;
  const std::optional number = parse_float<double>(trim(text_of(json)), is_out_of_range);
  if (!number || std::isnan(*number)) illegal("{} is not a number.", marked(text_of(json)));
  return *number;
}

bool flag_of(const Json& json) {
  const std::string text = text_of(json);
  if (text != "true" && text != "false") illegal("{} must be true or false.", marked(text));
  return text == "true";
}

const Json::object_t& members_of(const Json& json, std::string_view what) {
  static const Json::object_t kNone;
  if (json.is_null()) return kNone;
  if (!json.is_object())
    malformed("{} must be an object, and not {}.", marked(what), marked(dump(json)));
  return json.get_ref<const Json::object_t&>();
}

const Json::object_t::value_type& only_member(const Json& json, std::string_view what) {
  const Json::object_t& members = members_of(json, what);
  if (members.size() != 1)
    malformed("{} must have exactly one member, but is {}.", marked(what), marked(dump(json)));
  return members.front();
}

std::span<const Json> list_of(const Json& json) {
  if (json.is_array()) return json.get_ref<const Json::array_t&>();
  return {&json, json.is_null() ? 0U : 1U};
}

std::vector<std::string> names_of(const Json& json) {
  if (json.is_string()) return split(text_of(json), ",");
  std::vector<std::string> names;
  for (const Json& name : list_of(json)) names.push_back(text_of(name));
  return names;
}

const Json& member(const Json& json, std::string_view key) {
  static const Json kNull;
  const auto found = json.find(key);
  return found != json.end() ? *found : kNull;
}

void add_member(Json& object, std::string key, Json value) {
  object.get_ref<Json::object_t&>().emplace_back(std::move(key), std::move(value));
}

void merge_into(Json& target, const Json& more) {
  if (!target.is_object() || !more.is_object()) {
    target = more;
    return;
  }
  for (const auto& [key, value] : members_of(more, "")) merge_into(target[key], value);
}

bool matches(std::string_view pattern, std::string_view text) {
  std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, star))) return false;
  text.remove_prefix(star);
  for (pattern.remove_prefix(star + 1); (star = pattern.find('*')) != std::string_view::npos;
       pattern.remove_prefix(star + 1)) {
    const std::size_t place = text.find(pattern.substr(0, star));
    if (place == std::string_view::npos) return false;
    text.remove_prefix(place + star);
  }
  return text.ends_with(pattern);
}

std::vector<std::string> split(std::string_view text, std::string_view separator) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; !text.empty() && start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    parts.emplace_back(text.substr(start, end - start));
    start = end + separator.size();
  }
  return parts;
}

Options::Options(const Json& object, std::string what)
    : members_(members_of(object, what)), what_(std::move(what)), is_asked_(members_.size()) {}

const Json& Options::operator[](std::string_view key) {
  static const Json kNull;
  const auto found = std::ranges::find(members_, key, &Json::object_t::value_type::first);
  if (found == members_.end()) return kNull;
  is_asked_[found - members_.begin()] = true;
  return found->second;
}

const Json& Options::required(std::string_view key) {
  if (has(key)) return (*this)[key];
  if (has("script")) malformed("{}: [script] is not supported.", marked(what_));
  malformed("{} needs [{}].", marked(what_), key);
}

std::string Options::text(std::string_view key, std::string_view otherwise) {
  return has(key) ? text_of((*this)[key]) : std::string(otherwise);
}

double Options::number(std::string_view key, double otherwise) {
  return has(key) ? number_of((*this)[key]) : otherwise;
}

std::uint64_t Options::count(std::string_view key, std::uint64_t otherwise, std::uint64_t least) {
  if (!has(key)) return otherwise;
  const double value = number(key, 0);
  if (value < static_cast<double>(least) || value != std::floor(value))
    illegal("{}: [{}] must be a whole number of at least {}.", marked(what_), key, least);
  return static_cast<std::uint64_t>(std::min(value, 1e18));
}

bool Options::flag(std::string_view key, bool otherwise) {
  return has(key) ? flag_of((*this)[key]) : otherwise;
}

std::size_t Options::choice(std::string_view key, std::initializer_list<std::string_view> choices) {
  const std::string value = to_lower(text(key, *choices.begin()));
  const auto* found = std::ranges::find(choices, value);
  if (found == choices.end())
    illegal("{}: [{}] cannot be {}. Supported: {}.", marked(what_), key, marked(value),
            fmt::join(std::span(choices), ", "));
  return found - choices.begin();
}

void Options::ignore(std::string_view keys) {
  for (const std::string& key : split(keys, " ")) std::ignore = (*this)[key];
}

void Options::finish() const {
  for (std::size_t i = 0; const auto& [key, value] : members_) {
    if (!is_asked_[i++] && !value.is_null())
      malformed("{}: {} is not supported.", marked(what_), marked(key));
  }
}

}  // namespace tallystick::elastic
