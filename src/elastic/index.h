#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>
#include "catalog/table.h"
#include "elastic/mapping.h"
#include "elastic/terms.h"

namespace tallystick::elastic {

/// The values that a field has in a row: one or NULL, or else an array without NULLs.
struct FieldValues {
  using Change = std::function<Term(Term)>;

  /// Whether `test` holds for any.
  [[nodiscard]] Term any(const Change& test) const;
  [[nodiscard]] FieldValues changed(const Change& change) const;
  [[nodiscard]] Term exists() const;
  [[nodiscard]] Term as_array() const;

  Term term;
  bool is_array = false;
};

/// A field of an index. Strings are String, dates some DateTime, addresses IPv6, and decimals
/// Float64.
struct IndexField : FieldValues {
  const Property* property = nullptr;
};

/// The milliseconds since 1970 of a date's term.
[[nodiscard]] Term milliseconds(Term date);

/// A table or a view, as this API sees it. Columns that its mapping lacks are mapped by their
/// types.
class Index {
 public:
  /// Of the JSON in Definition::index.
  static constexpr int kVersion = 1;

  explicit Index(DefinitionPtr definition);

  /// Nothing if it is not mapped, or is an object. Throws if it cannot be searched.
  [[nodiscard]] std::optional<IndexField> field(const std::string& path) const;
  /// Those that can be searched and match a pattern.
  [[nodiscard]] std::vector<std::string> paths(std::string_view pattern) const;
  /// Null if there is none.
  [[nodiscard]] const ColumnDefinition* column(std::string_view column_name) const;
  /// What a column holds, before any normalizer.
  [[nodiscard]] static FieldValues stored_values(const ColumnDefinition& column);
  /// The `_id` of a row, which is made up if the table has no such column.
  [[nodiscard]] Term id() const;
  [[nodiscard]] Term table_name() const {
    return sql::make_name(about->name.name, about->name.database);
  }

  /// Whether its rows are those of its parts, so that each has a place.
  [[nodiscard]] bool has_places() const { return about->takes_rows() && !about->merges_rows(); }
  /// Whether this API has made it, and so can write to it.
  [[nodiscard]] bool takes_documents() const;
  /// Without "index." before its name. Null if it is not set.
  [[nodiscard]] const Json& setting(std::string_view setting_name) const {
    return member(member(stored, "settings"), setting_name);
  }
  [[nodiscard]] const Json& aliases() const { return member(stored, "aliases"); }

  DefinitionPtr about;
  std::string name;
  Json stored;  ///< With `settings` and `aliases`, but without the mapping.
  Mapping mapping;

 private:
  std::map<std::string_view, const ColumnDefinition*> columns_;
  std::set<std::string, std::less<>> copied_to_;
};
using IndexPtr = std::shared_ptr<const Index>;

/// A table of the database `default` goes by its name, and another by "database:table".
[[nodiscard]] std::string index_name(const TableName& table);
[[nodiscard]] TableName table_named(std::string_view index);

}  // namespace tallystick::elastic
