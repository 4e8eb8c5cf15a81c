#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include "column/data_type.h"
#include "elastic/date_format.h"
#include "elastic/json.h"

namespace tallystick::elastic {

enum class Kind : std::uint8_t {
  kKeyword,
  kText,
  kWhole,
  kFloat,
  kDouble,
  kBoolean,
  kDate,
  kAddress,
  kSummary,  ///< The columns .min, .max, .sum and .value_count of a downsampled gauge.
  kObject,
  kOther,  ///< Only `_source` keeps it.
};

[[nodiscard]] constexpr bool is_numeric(Kind kind) {
  return kind >= Kind::kWhole && kind <= Kind::kDouble;
}

/// What a mapping says of one field.
struct Property {
  /// Throws if something is not known.
  Property(std::string own_path, Json declaration);
  /// What a column of this type is without a mapping.
  [[nodiscard]] static Json declaration_for(const DataType& type);

  [[nodiscard]] std::string type_name() const { return declared.value("type", "object"); }
  [[nodiscard]] bool has_own_column() const { return kind < Kind::kSummary && column == path; }

  Json declared;  ///< As the mapping shows it, without the properties of an object.
  std::string path;
  std::string column;  ///< That of another field for a multi-field.
  Kind kind = Kind::kOther;
  DataType type;  ///< Of one value.
  bool is_guessed = false;
  std::string refusal;  ///< Why it cannot be searched, if so.
  std::optional<DateFormat> format;
  std::uint64_t ignore_above = UINT64_MAX;
  bool lowercases = false;
};

/// The fields of an index, by their paths.
class Mapping {
 public:
  static constexpr std::size_t kDeepest = 20;

  Mapping() = default;
  /// From what stored() gave.
  explicit Mapping(const Json& stored);
  [[nodiscard]] Json stored() const;
  /// As _mapping shows it.
  [[nodiscard]] Json shown() const;

  /// Takes in the `mappings` of a request. Unless it `overrides`, a field must keep its meaning.
  void merge(const Json& mappings, bool overrides);
  /// With its multi-fields, and in place of any other.
  const Property& put(const std::string& path, const Json& declared, bool is_guessed = false);

  /// Null if there is none.
  [[nodiscard]] const Property* find(std::string_view path) const;
  [[nodiscard]] const std::map<std::string, Property, std::less<>>& all() const {
    return properties_;
  }
  /// Such as `dynamic` and `dynamic_templates`.
  [[nodiscard]] const Json& option(std::string_view name) const { return member(options_, name); }

 private:
  void merge_properties(const Json& properties, const std::string& prefix, bool overrides);
  void merge_property(const std::string& path, Json declared, bool overrides);
  [[nodiscard]] Json properties_under(const std::string& prefix) const;

  Json options_ = Json::object();
  std::map<std::string, Property, std::less<>> properties_;
};

/// Throws if a document or a mapping cannot have a field with this path.
void check_field_name(std::string_view path);

/// The declaration of a new field by dynamic mapping, from its first value. An object stands for
/// any. `is_guess` says that no dynamic template has fixed its type.
struct Guess {
  Json declared;
  bool is_guess = true;
};
[[nodiscard]] Guess guess_field(const Mapping& mapping, const std::string& path, const Json& value);

}  // namespace tallystick::elastic
