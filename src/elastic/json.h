#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include "elastic/refusals.h"

namespace tallystick::elastic {

/// Pipelines run in the order of their request, so objects keep theirs.
using Json = nlohmann::ordered_json;

inline constexpr std::size_t kDeepestJson = 100;

/// An empty object for an empty text.
[[nodiscard]] Json parse_json(std::string_view text, std::size_t deepest = kDeepestJson);
[[nodiscard]] std::string dump(const Json& json, bool is_pretty = false);
/// A string in quotes. Bytes that are not UTF-8 become U+FFFD.
void write_text(std::string_view text, std::string& out);
[[nodiscard]] std::string as_json(std::string_view text);
/// As Java spells it, which the keys of ranges show: "5000.0", "1.0E7".
[[nodiscard]] std::string java_text(double number);
/// null for NaN, and infinities as strings.
void write_double(double number, std::string& out);

// These throw if it is something else. A number or a flag may come as a string.
/// Also of a number or a flag.
[[nodiscard]] std::string text_of(const Json& json);
[[nodiscard]] double number_of(const Json& json);
[[nodiscard]] bool flag_of(const Json& json);
[[nodiscard]] const Json::object_t& members_of(const Json& json, std::string_view what);
[[nodiscard]] const Json::object_t::value_type& only_member(const Json& json,
                                                            std::string_view what);
/// The elements of an array. Anything else is its own only one, and null has none.
[[nodiscard]] std::span<const Json> list_of(const Json& json);
/// Of an array, or of a string with commas.
[[nodiscard]] std::vector<std::string> names_of(const Json& json);
/// Null unless `json` is an object with that key.
[[nodiscard]] const Json& member(const Json& json, std::string_view key);
/// Appends to an object without looking for the key, which would take a pass over it.
void add_member(Json& object, std::string key, Json value);
/// Objects are merged at any depth. All else is replaced.
void merge_into(Json& target, const Json& more);

/// Where * stands for any text.
[[nodiscard]] bool matches(std::string_view pattern, std::string_view text);
[[nodiscard]] std::vector<std::string> split(std::string_view text, std::string_view separator);

/// The members of an object of a request. finish() refuses any that nobody has asked for, so that
/// none is ignored by mistake. One that is null counts as absent.
class Options {
 public:
  /// Messages call it `what`.
  Options(const Json& object, std::string what);
  Options(Json&&, std::string) = delete;

  /// Null if it is absent.
  const Json& operator[](std::string_view key);
  const Json& required(std::string_view key);
  [[nodiscard]] bool has(std::string_view key) { return !(*this)[key].is_null(); }
  std::string text(std::string_view key, std::string_view otherwise = "");
  double number(std::string_view key, double otherwise);
  /// A whole number of at least `least`.
  std::uint64_t count(std::string_view key, std::uint64_t otherwise, std::uint64_t least = 0);
  bool flag(std::string_view key, bool otherwise = false);
  /// The position of its value among `choices`, in any letter case. 0 if it is absent.
  std::size_t choice(std::string_view key, std::initializer_list<std::string_view> choices);
  /// For those that change no result. Spaces stand between them.
  void ignore(std::string_view keys);
  void finish() const;

  [[nodiscard]] const std::string& what() const { return what_; }

 private:
  const Json::object_t& members_;
  std::string what_;
  std::vector<bool> is_asked_;
};

}  // namespace tallystick::elastic
