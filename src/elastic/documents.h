#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>
#include "elastic/index.h"
#include "tables/new_parts.h"

namespace tallystick::elastic {

/// Takes documents apart into the columns of one index, and notes how that must change for them.
class Documents {
 public:
  /// Gives the reason why a column cannot become an array or a Float64. Empty if it can.
  using WhyFixed = std::function<std::string(const ColumnDefinition&, bool to_double)>;

  Documents(IndexPtr index, WhyFixed why_fixed);
  ~Documents();

  /// Returns its number. Throws a Refusal for a bad one, and then keeps nothing of it.
  std::uint32_t add(std::string_view id, std::uint64_t version, std::string_view json);
  /// For one that a later one replaces.
  void drop(std::uint32_t number);

  /// The columns that are new, or have another type.
  [[nodiscard]] Schema changed_columns() const;
  /// Nothing if it is as it was.
  [[nodiscard]] std::optional<Mapping> changed_mapping() const;
  /// Whether any whole number would be lost if its column became a Float64.
  [[nodiscard]] bool has_large_numbers() const;
  /// For the table with those changes.
  [[nodiscard]] NewRows rows(BindContext& context) const;

 private:
  class Builder;
  std::unique_ptr<Builder> builder_;
};

}  // namespace tallystick::elastic
